il_cs_2_0
dcl_num_thread_per_group 256
dcl_raw_uav_id(0)
dcl_raw_uav_id(1)
dcl_literal l0, 1023, 2, 8, 0
mov r0.x, vAbsTidFlat.x
dcl_literal l9, 0, 1, 32, 0
mov r9.x, l9.x
whileloop
    ige r9.y, r9.x, l9.z
    break_logicalnz r9.y
    iand r1.x, r0.x, l0.x
    ishl r1.x, r1.x, l0.y
    uav_raw_load_id(0) r1.x, r1.x
    ushr r0.x, r0.x, l0.z
    ixor r0.x, r0.x, r1.x
    iadd r9.x, r9.x, l9.y
endloop
ishl r2.x, vAbsTidFlat.x, l0.y
uav_raw_store_id(1) mem.x, r2.x, r0.x
end
