il_ps_2_0
dcl_input_position_interp(linear_noperspective) vWinCoord0.xy__
dcl_resource_id(0)_type(2d,unnorm)_fmtx(uint)_fmty(uint)_fmtz(uint)_fmtw(uint)
dcl_output_generic o0
dcl_literal l0, 0, 1, 32, 0
sample_resource(0)_sampler(0) r0, vWinCoord0.xy
iadd r1.x, r0.x, l0.y
imul r1.x, r1.x, r0.x
ushr o0, r1.x, l0.y
end
