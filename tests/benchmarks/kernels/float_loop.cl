kernel void run(global const float4 *i0, global float4 *o0) {
    int at = get_global_id(1) * get_global_size(0) + get_global_id(0);
    float4 x = i0[at];
    for (int k = 0; k < 200; k++) x = x * 2.75f * (1.0f - x);
    o0[at] = x;
}
