__kernel void wrap(__global uint *p, uint size) {
    uint i = get_global_id(0);
    p[i] = p[i] & (size - 1);
}
