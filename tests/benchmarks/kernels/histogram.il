il_cs_2_0
dcl_num_thread_per_group 256
dcl_raw_uav_id(0)
dcl_raw_uav_id(1)
dcl_literal l0, 2, 255, 1, 0
ishl r0.x, vAbsTidFlat.x, l0.x
uav_raw_load_id(0) r1.x, r0.x
iand r1.x, r1.x, l0.y
ishl r1.x, r1.x, l0.x
uav_add_id(1) r1.x, l0.z
end
