il_ps_2_0
dcl_input_position_interp(linear_noperspective) vWinCoord0.xy__
dcl_output_generic o0
dcl_resource_id(0)_type(2d,unnorm)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)
dcl_literal l0, 2.75, 1.0, 0.0, 0.0
sample_resource(0)_sampler(0) r0, vWinCoord0
dcl_literal l9, 0, 1, 200, 0
mov r9.x, l9.x
whileloop
    ige r9.y, r9.x, l9.z
    break_logicalnz r9.y
    sub r1, l0.y, r0
    mul_ieee r0, r0, l0.x
    mul_ieee r0, r0, r1
    iadd r9.x, r9.x, l9.y
endloop
mov o0, r0
end
