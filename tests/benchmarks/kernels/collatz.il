il_cs_2_0
dcl_num_thread_per_group 256
dcl_raw_uav_id(0)
dcl_literal l0, 0, 1, 3, 2
dcl_literal l1, 400, 0, 0, 0
iadd r0.x, vAbsTidFlat.x, l0.y
mov r0.y, l0.x
whileloop
    ieq r1.x, r0.x, l0.y
    ige r1.y, r0.y, l1.x
    ior r1.x, r1.x, r1.y
    break_logicalnz r1.x
    iand r1.x, r0.x, l0.y
    if_logicalnz r1.x
        imad r0.x, r0.x, l0.z, l0.y
    else
        ushr r0.x, r0.x, l0.y
    endif
    iadd r0.y, r0.y, l0.y
endloop
ishl r2.x, vAbsTidFlat.x, l0.w
uav_raw_store_id(0) mem.x, r2.x, r0.y
end
