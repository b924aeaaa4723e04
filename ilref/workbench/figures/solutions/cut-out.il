il_ps_2_0
dcl_input_generic_interp(linear) v1.xy__
dcl_resource_id(0)_type(2d)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)
dcl_cb cb0[1]
dcl_output_generic o0
sample_resource(0)_sampler(0) r0, v1.xyxx
lt r1.x, r0.w, cb0[0].x
discard_logicalnz r1.x
mov o0, r0
end
