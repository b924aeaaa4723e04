il_cs_2_0
dcl_num_thread_per_group 64
dcl_raw_uav_id(0)
dcl_lds_id(0) 32768
dcl_lds_id(1) 4                         ; error: bad-value "32,772 bytes"
dcl_gds_id(0) 6                         ; error: bad-value
dadd r0.xy00, r1_abs, r2_neg(y)
dadd r0.__zw, r1, r2
dadd r0, r1, r2                         ; warning: odd-mask "`.xy` or `.zw`"
i64add r0._yz, r1, r2                   ; warning: odd-mask "not `.yz`"
dadd_sat r0.xy, r1, r2                  ; error: bad-modifier "a double"
dadd r0.xy, r1_bias, r2                 ; error: bad-modifier "a double"
uav_read_add_id(0) r0.z, r1.x, r2.x
uav_read_add_id(0) r0.xy, r1.x, r2.x    ; warning: odd-mask
lds_store_vec_id(0) mem.x_z_, r0, r0, r1 ; warning: odd-mask
uav_raw_store_id(0) mem.x_z_, r0.x, r1
uav_raw_store_id(0) mem.x1, r0.x, r1    ; warning: odd-mask "stores nothing"
uav_raw_store_id(0) mem, r0.x, r1_x2    ; error: bad-modifier "plain bits"
mov r0, g[r1.x + -1]                    ; warning: global-with-uav "line 3"
mov g[0], r0
mov r0, g[g[0].x]                       ; error: bad-index "itself indexed"
mov r0.xy, Tmr_abs                      ; error: wrong-register
end
