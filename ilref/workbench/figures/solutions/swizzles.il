il_cs_2_0
dcl_num_thread_per_group 2
mov r0, g[vTidInGrp.x]
mov g[vTidInGrp.x], r0.yxwz_neg(xz)
end
