il_ps_2_0
dcl_input_position_interp(linear_noperspective) vWinCoord0.xy__
dcl_output_generic o0
dcl_resource_id(0)_type(2d,unnorm)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)
dcl_literal l0, 0.75, 0.25, -0.25, 0.0
mul_ieee r0.xy, vWinCoord0.xyyy, l0.x
mad_ieee r0.xy, vWinCoord0.yxxx, l0.yzzz, r0
sample_resource(0)_sampler(0) o0, r0
end
