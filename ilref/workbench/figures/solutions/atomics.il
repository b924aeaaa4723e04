il_cs_2_0
dcl_num_thread_per_group 64
dcl_raw_uav_id(0)
dcl_raw_uav_id(1)
dcl_literal l0, 2, 1, 0, 0
ishl r0.x, vAbsTidFlat.x, l0.x
uav_raw_load_id(0) r0.x, r0.x  ; my value
ishl r0.x, r0.x, l0.x  ; where its count is
uav_add_id(1) r0.x, l0.y
end
