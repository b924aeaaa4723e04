kernel void run(global uint *uav0) {
    uint n = get_global_id(0) + 1, steps = 0;
    for (; n != 1 && steps < 400; steps++) n = n & 1 ? 3 * n + 1 : n >> 1;
    uav0[get_global_id(0)] = steps;
}
