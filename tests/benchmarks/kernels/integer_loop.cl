kernel void run(global uint *uav0) {
    uint x = get_global_id(0);
    for (uint k = 0; k < 200; k++) {
        x = x * 1664525 + k;
        x ^= x << 13;
        x ^= x >> 17;
    }
    uav0[get_global_id(0)] = x;
}
