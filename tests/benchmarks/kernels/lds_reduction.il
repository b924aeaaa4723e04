il_cs_2_0
dcl_num_thread_per_group 256
dcl_raw_uav_id(0)
dcl_raw_uav_id(1)
dcl_lds_id(0) 1024
dcl_literal l0, 2, 512, 1, 4
ishl r0.x, vAbsTidFlat.x, l0.x
ishl r0.y, vTidInGrpFlat.x, l0.x
uav_raw_load_id(0) r1.x, r0.x
lds_store_id(0) r0.y, r1.x
mov r0.z, l0.y
whileloop
    fence_threads_lds
    ult r2.x, r0.z, l0.w
    break_logicalnz r2.x
    ult r2.x, r0.y, r0.z
    if_logicalnz r2.x
        iadd r2.y, r0.y, r0.z
        lds_load_id(0) r3.x, r0.y
        lds_load_id(0) r4.x, r2.y
        iadd r3.x, r3.x, r4.x
        lds_store_id(0) r0.y, r3.x
    endif
    ushr r0.z, r0.z, l0.z
endloop
if_logicalz r0.y
    lds_load_id(0) r3.x, r0.y
    ishl r2.x, vThreadGrpIdFlat.x, l0.x
    uav_raw_store_id(1) mem.x, r2.x, r3.x
endif
end
