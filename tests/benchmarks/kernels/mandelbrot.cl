kernel void run(global int *o0) {
    int x = get_global_id(0), y = get_global_id(1), n = 0;
    float cx = (x + 0.5f) * 0.0029296875f - 2.0f, cy = (y + 0.5f) * 0.0029296875f - 1.5f, a = 0, b = 0;
    for (; n < 256 && a * a + b * b <= 4.0f; n++) {
        float next = a * a - b * b + cx;
        b = (a + a) * b + cy;
        a = next;
    }
    o0[y * get_global_size(0) + x] = n;
}
