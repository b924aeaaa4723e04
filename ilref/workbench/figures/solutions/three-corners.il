il_ps_2_0
dcl_input_position_interp(linear_noperspective) vWinCoord0.xy__
dcl_resource_id(0)_type(2d,unnorm)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)
dcl_cb cb0[1]
dcl_output_generic o0
mov r0.x, vWinCoord0.y
sub r0.y, cb0[0].x, vWinCoord0.x
sample_resource(0)_sampler(0) o0, r0.xy
end
