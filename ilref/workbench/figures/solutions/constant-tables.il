il_ps_2_0
dcl_input_position_interp(linear_noperspective) vWinCoord0.xy__
dcl_resource_id(0)_type(2d,unnorm)_fmtx(uint)_fmty(uint)_fmtz(uint)_fmtw(uint)
dcl_cb cb0[64]
dcl_output_generic o0
dcl_literal l0, 2, 3, 8, 0
sample_resource(0)_sampler(0) r0, vWinCoord0.xy
ushr r0.y, r0.x, l0.x
iand r0.z, r0.x, l0.y
ishl r0.z, r0.z, l0.y
ubit_extract o0, l0.z, r0.z, cb0[r0.y].x
end
