/* The kernel `tiles` of launches.py, by hand. Each call has floats of its own, so threads share nothing. */
enum { GROUP = 256 };

void tiles(float *y, long items, int n) {
    for (float *v = y; v < y + items; v += GROUP) {
        float tile[GROUP] __attribute__((aligned(64))), own[GROUP] __attribute__((aligned(64)));
        for (int me = 0; me < GROUP; me++) own[me] = v[me];
        for (int k = 0; k < n; k++) {
            for (int me = 0; me < GROUP; me++) tile[me] = own[me];
            for (int me = 0; me < GROUP; me++) own[me] = own[me] * 0.25f + tile[GROUP - 1 - me] * 0.5f + 1.0f;
        }
        for (int me = 0; me < GROUP; me++) v[me] = own[me];
    }
}
