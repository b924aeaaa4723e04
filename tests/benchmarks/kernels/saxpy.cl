kernel void run(global const float4 *i0, global const float4 *i1, global float4 *o0) {
    int at = get_global_id(1) * get_global_size(0) + get_global_id(0);
    o0[at] = i0[at] * 2.5f + i1[at];
}
