il_ps_2_0
dcl_input_position_interp(linear_noperspective) vWinCoord0.xy__
dcl_resource_id(0)_type(2d,unnorm)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)
dcl_output_generic o0
dcl_literal l0, 2.0, 1.0, 0.0, 0.0
mul r0.xy, vWinCoord0.xy, l0.xy
sample_resource(0)_sampler(0) o0, r0.xy
end
