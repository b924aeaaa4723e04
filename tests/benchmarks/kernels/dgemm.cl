kernel void run(global const double *uav0, global const double *uav1, global double *uav2) {
    int column = get_global_id(0) & 511, row = (get_global_id(0) >> 9) * 4;
    double sum[4] = {0};
    for (int k = 0; k < 512; k++)
        for (int r = 0; r < 4; r++) sum[r] = fma(uav0[(row + r) * 512 + k], uav1[k * 512 + column], sum[r]);
    for (int r = 0; r < 4; r++) uav2[(row + r) * 512 + column] = sum[r];
}
