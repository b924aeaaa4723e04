kernel void run(global const uint *uav0, global uint *uav1) {
    local uint sums[256];
    uint me = get_local_id(0);
    sums[me] = uav0[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint apart = 128; apart > 0; apart >>= 1) {
        if (me < apart) sums[me] += sums[me + apart];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (me == 0) uav1[get_group_id(0)] = sums[0];
}
