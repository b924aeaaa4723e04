kernel void run(global const float *i0, global float *o0) {
    int x = get_global_id(0), y = get_global_id(1), w = get_global_size(0), h = get_global_size(1);
    float sum = 0;
    for (int j = -1; j <= 1; j++)
        for (int i = -1; i <= 1; i++) sum += i0[clamp(y + j, 0, h - 1) * w + clamp(x + i, 0, w - 1)];
    o0[y * w + x] = sum;
}
