il_ps_2_0
dcl_input_position_interp(linear_noperspective) vWinCoord0.xy__
dcl_resource_id(0)_type(2d,unnorm)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)
dcl_resource_id(1)_type(2d,unnorm)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)
dcl_cb cb0[1]
dcl_output_generic o0
dcl_literal l0, 1.0, 0.0, 0.5, 4.0
mov r0.x__w, l0.z  ; xy: place in A
mov r0._yz_, vWinCoord0.yyxx  ; zw: place in B
mov r1, l0.y
whileloop
    ge r2.x, r0.x, cb0[0].x
    break_logicalnz r2.x
    sample_resource(0)_sampler(0) r3, r0.xy
    sample_resource(1)_sampler(0) r4, r0.zw
    sample_resource(1)_sampler(0)_aoffimmi(0,1,0) r5, r0.zw
    sample_resource(1)_sampler(0)_aoffimmi(0,2,0) r6, r0.zw
    sample_resource(1)_sampler(0)_aoffimmi(0,3,0) r7, r0.zw
    mad r1, r3.x, r4, r1
    mad r1, r3.y, r5, r1
    mad r1, r3.z, r6, r1
    mad r1, r3.w, r7, r1
    add r0.x__w, r0, l0
endloop
mov o0, r1
end
