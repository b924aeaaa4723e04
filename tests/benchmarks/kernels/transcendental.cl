kernel void run(global const float4 *i0, global float4 *o0) {
    int at = get_global_id(1) * get_global_size(0) + get_global_id(0);
    o0[at] = exp2(sin(log2(i0[at]))) * sqrt(i0[at]);
}
