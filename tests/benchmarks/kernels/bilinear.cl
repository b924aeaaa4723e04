kernel void run(global const float *i0, global float *o0) {
    int x = get_global_id(0), y = get_global_id(1), w = get_global_size(0), h = get_global_size(1);
    float u = (x + 0.5f) * 0.75f + (y + 0.5f) * 0.25f - 0.5f, v = (y + 0.5f) * 0.75f - (x + 0.5f) * 0.25f - 0.5f;
    int i = floor(u), j = floor(v), left = clamp(i, 0, w - 1), right = clamp(i + 1, 0, w - 1);
    global const float *upper = i0 + clamp(j, 0, h - 1) * w, *lower = i0 + clamp(j + 1, 0, h - 1) * w;
    o0[y * w + x] = mix(mix(upper[left], upper[right], u - i), mix(lower[left], lower[right], u - i), v - j);
}
