il_ps_2_0
dcl_input_position_interp(linear_noperspective) vWinCoord0.xy__
dcl_output_generic o0
dcl_resource_id(0)_type(2d,unnorm)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)
mov r0, r0.0
sample_resource(0)_sampler(0)_aoffimmi(-1,-1,0) r1.x, vWinCoord0
add r0.x, r0.x, r1.x
sample_resource(0)_sampler(0)_aoffimmi(0,-1,0) r1.x, vWinCoord0
add r0.x, r0.x, r1.x
sample_resource(0)_sampler(0)_aoffimmi(1,-1,0) r1.x, vWinCoord0
add r0.x, r0.x, r1.x
sample_resource(0)_sampler(0)_aoffimmi(-1,0,0) r1.x, vWinCoord0
add r0.x, r0.x, r1.x
sample_resource(0)_sampler(0)_aoffimmi(0,0,0) r1.x, vWinCoord0
add r0.x, r0.x, r1.x
sample_resource(0)_sampler(0)_aoffimmi(1,0,0) r1.x, vWinCoord0
add r0.x, r0.x, r1.x
sample_resource(0)_sampler(0)_aoffimmi(-1,1,0) r1.x, vWinCoord0
add r0.x, r0.x, r1.x
sample_resource(0)_sampler(0)_aoffimmi(0,1,0) r1.x, vWinCoord0
add r0.x, r0.x, r1.x
sample_resource(0)_sampler(0)_aoffimmi(1,1,0) r1.x, vWinCoord0
add r0.x, r0.x, r1.x
mov o0, r0.x
end
