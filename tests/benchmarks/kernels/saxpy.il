il_ps_2_0
dcl_input_position_interp(linear_noperspective) vWinCoord0.xy__
dcl_output_generic o0
dcl_resource_id(0)_type(2d,unnorm)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)
dcl_resource_id(1)_type(2d,unnorm)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)
dcl_literal l0, 2.5, 0.0, 0.0, 0.0
sample_resource(0)_sampler(0) r0, vWinCoord0
sample_resource(1)_sampler(0) r1, vWinCoord0
mad_ieee o0, r0, l0.x, r1
end
