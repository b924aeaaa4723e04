kernel void run(global const uint *uav0, global uint *uav1) {
    uint x = get_global_id(0);
    for (int k = 0; k < 32; k++) x = uav0[x & 1023] ^ x >> 8;
    uav1[get_global_id(0)] = x;
}
