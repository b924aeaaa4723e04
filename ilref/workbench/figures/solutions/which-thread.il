il_ps_2_0
dcl_input_position_interp(linear_noperspective) vWinCoord0.xy__
dcl_cb cb0[1]
dcl_output_generic o0
flr r0.xy, vWinCoord0.xy
mad o0, r0.y, cb0[0].x, r0.x
end
