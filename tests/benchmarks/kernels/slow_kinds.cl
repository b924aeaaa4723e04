// Ordinary kernels of the kinds on which the native engine is slower than PoCL. See ../slow_kinds.py.

#define ID get_global_id(0)

kernel void run_lengths(global const uchar *values, global const int *starts, global uchar *out) {
    uchar value = values[ID];
    for (int k = starts[ID], end = starts[ID + 1]; k < end; k++)
        out[k] = value;
}

kernel void frame_difference(global const uchar16 *a, global const uchar16 *b, global uchar16 *out) {
    uchar16 change = abs_diff(a[ID], b[ID]);
    out[ID] = select((uchar16)0, add_sat(change, change), change > (uchar16)20);
}

kernel void skinning(global const float4 *points, global const uchar4 *bones, global const float4 *weights,
                     constant float16 *poses, global float4 *out) {
    uchar4 b = bones[ID];
    float4 w = weights[ID], p = points[ID];
    float16 m = poses[b.x] * w.x + poses[b.y] * w.y + poses[b.z] * w.z + poses[b.w] * w.w;
    out[ID] = m.s0123 * p.x + m.s4567 * p.y + m.s89ab * p.z + m.scdef;
}

kernel void sparse_product(global const int *starts, global const int *columns, global const float *values,
                           global const float8 *x, global float8 *out) {
    float8 sum = 0;
    for (int k = starts[ID]; k < starts[ID + 1]; k++)
        sum += values[k] * x[columns[k]];
    out[ID] = sum;
}

kernel void modular_power(global uint *out, uint first) {
    uint modulus = first + 2 * ID;
    ulong power = 1, square = 2;
    for (uint left = modulus - 1; left; left >>= 1) {
        if (left & 1)
            power = power * square % modulus;
        square = square * square % modulus;
    }
    out[ID] = power;
}

kernel void greatest_sixteen(global const float *rows, global float *out, int length) {
    float heap[16];
    for (int k = 0; k < 16; k++)
        heap[k] = -1;
    for (int k = 0; k < length; k++) {
        float value = rows[ID * length + k];
        if (value <= heap[0])
            continue;
        int at = 0;
        for (int child = 1; child < 16; at = child, child = 2 * at + 1) {
            child += child < 15 && heap[child + 1] < heap[child];
            if (heap[child] >= value)
                break;
            heap[at] = heap[child];
        }
        heap[at] = value;
    }
    for (int k = 0; k < 16; k++)
        out[ID * 16 + k] = heap[k];
}
