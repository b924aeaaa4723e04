il_cs_2_0
dcl_num_thread_per_group 64
dcl_raw_uav_id(0)
dcl_raw_uav_id(1)
dcl_raw_uav_id(2)
; Each work-item computes four rows of one column of a 512 x 512 product.
dcl_literal l0, 511, 3, 9, 14
dcl_literal l1, 0, 4096, 8192, 12288
dcl_literal l2, 8, 4096, 0, 0
iand r0.x, vAbsTidFlat.x, l0.x
ishl r0.x, r0.x, l0.y
ushr r0.y, vAbsTidFlat.x, l0.z
ishl r0.y, r0.y, l0.w
iadd r1, r0.y, l1
iadd r2, r1, r0.x
mov r10, r0.0
mov r11, r0.0
mov r12, r0.0
mov r13, r0.0
dcl_literal l9, 0, 1, 512, 0
mov r9.x, l9.x
whileloop
    ige r9.y, r9.x, l9.z
    break_logicalnz r9.y
    uav_raw_load_id(1) r3.xy, r0.x
    uav_raw_load_id(0) r4.xy, r1.x
    dmad r10.xy, r4, r3, r10
    uav_raw_load_id(0) r4.xy, r1.y
    dmad r11.xy, r4, r3, r11
    uav_raw_load_id(0) r4.xy, r1.z
    dmad r12.xy, r4, r3, r12
    uav_raw_load_id(0) r4.xy, r1.w
    dmad r13.xy, r4, r3, r13
    iadd r1, r1, l2.x
    iadd r0.x, r0.x, l2.y
    iadd r9.x, r9.x, l9.y
endloop
uav_raw_store_id(2) mem.xy, r2.x, r10
uav_raw_store_id(2) mem.xy, r2.y, r11
uav_raw_store_id(2) mem.xy, r2.z, r12
uav_raw_store_id(2) mem.xy, r2.w, r13
end
