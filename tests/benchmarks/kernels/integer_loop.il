il_cs_2_0
dcl_num_thread_per_group 256
dcl_raw_uav_id(0)
dcl_literal l0, 13, 17, 5, 2
dcl_literal l1, 1664525, 0, 0, 0
mov r0.x, vAbsTidFlat.x
dcl_literal l9, 0, 1, 200, 0
mov r9.x, l9.x
whileloop
    ige r9.y, r9.x, l9.z
    break_logicalnz r9.y
    imad r0.x, r0.x, l1.x, r9.x
    ishl r1.x, r0.x, l0.x
    ixor r0.x, r0.x, r1.x
    ushr r1.x, r0.x, l0.y
    ixor r0.x, r0.x, r1.x
    iadd r9.x, r9.x, l9.y
endloop
ishl r2.x, vAbsTidFlat.x, l0.w
uav_raw_store_id(0) mem.x, r2.x, r0.x
end
