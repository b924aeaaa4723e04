il_ps_2_0
dcl_input_position_interp(linear_noperspective) vWinCoord0.xy__
dcl_output_generic o0
dcl_resource_id(0)_type(2d,unnorm)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)
sample_resource(0)_sampler(0) r0, vWinCoord0
log_vec r1, r0
sin_vec r1, r1
exp_vec r1, r1
sqrt_vec r2, r0
mul_ieee o0, r1, r2
end
