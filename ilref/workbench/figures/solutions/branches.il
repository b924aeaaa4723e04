il_ps_2_0
dcl_input_position_interp(linear_noperspective) vWinCoord0.xy__
dcl_resource_id(0)_type(2d,unnorm)_fmtx(uint)_fmty(uint)_fmtz(uint)_fmtw(uint)
dcl_output_generic o0
dcl_literal l0, 1, 3, 0, 0
dcl_literal l1, 10, 0, 0, 0
sample_resource(0)_sampler(0) r0, vWinCoord0.xy
mov r1.x, l0.z
whileloop
    ige r2.x, r1.x, l1.x
    break_logicalnz r2.x
    ieq r2.x, r0.x, l0.x
    break_logicalnz r2.x
    iand r2.x, r0.x, l0.x
    imad r2.y, r0.x, l0.y, l0.x
    ushr r2.z, r0.x, l0.x
    cmov_logical r0.x, r2.x, r2.y, r2.z
    iadd r1.x, r1.x, l0.x
endloop
mov o0, r1.x
end
