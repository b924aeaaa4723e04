// The math functions that are one instruction, or little more: section 6.11.2 of OpenCL 1.1.

#pragma gentype float
gentype fabs(gentype x) { return __il("abs", x); }
gentype floor(gentype x) { return __il("round_neginf", x); }
gentype ceil(gentype x) { return __il("round_plusinf", x); }
gentype trunc(gentype x) { return __il("round_z", x); }
gentype rint(gentype x) { return __il("round_nearest", x); }
gentype fmax(gentype x, gentype y) { return __il("max_ieee", x, y); }
gentype fmin(gentype x, gentype y) { return __il("min_ieee", x, y); }
gentype mad(gentype x, gentype y, gentype z) { return __il("mad_ieee", x, y, z); }
gentype sqrt(gentype x) { return EXACT_DIVISION ? (gentype)sqrt((doublen)x) : __il("sqrt_vec", x); }
gentype rsqrt(gentype x) { return __il("rsq_vec", x); }
gentype nan(uintn code) { return as_gentype(code | 0x7fc00000); }

gentype native_divide(gentype x, gentype y) { return __il("div_zeroop(infinity)", x, y); }
gentype native_recip(gentype x) { return native_divide(REAL(1), x); }
gentype native_sqrt(gentype x) { return __il("sqrt_vec", x); }
gentype native_rsqrt(gentype x) { return rsqrt(x); }
gentype native_exp2(gentype x) { return __il("exp_vec", x); }
gentype native_exp(gentype x) { return native_exp2(x * M_LOG2E_F); }
gentype native_exp10(gentype x) { return native_exp2(x * REAL(M_LN10 / M_LN2)); }
gentype native_log2(gentype x) { return __il("log_vec", x); }
gentype native_log(gentype x) { return native_log2(x) * M_LN2_F; }
gentype native_log10(gentype x) { return native_log2(x) * REAL(M_LN2 / M_LN10); }
gentype native_powr(gentype x, gentype y) { return native_exp2(native_log2(x) * y); }
gentype native_sin(gentype x) { return __il("sin_vec", x); }
gentype native_cos(gentype x) { return __il("cos_vec", x); }
gentype native_tan(gentype x) { return native_divide(native_sin(x), native_cos(x)); }

// These must keep 11 bits, and the special values. The hardware's sine does not, near its zeros.
gentype half_divide(gentype x, gentype y) { return x / y; }
gentype half_recip(gentype x) { return native_recip(x); }
gentype half_sqrt(gentype x) { return native_sqrt(x); }
gentype half_rsqrt(gentype x) { return native_rsqrt(x); }
gentype half_exp2(gentype x) { return native_exp2(x); }
gentype half_exp(gentype x) { return native_exp(x); }
gentype half_exp10(gentype x) { return native_exp10(x); }
gentype half_log2(gentype x) { return native_log2(x); }
gentype half_log(gentype x) { return native_log(x); }
gentype half_log10(gentype x) { return native_log10(x); }
gentype half_powr(gentype x, gentype y) { return native_powr(x, y); }
gentype half_sin(gentype x) { return sin(x); }
gentype half_cos(gentype x) { return cos(x); }
gentype half_tan(gentype x) { return tan(x); }

#pragma gentype double
gentype fabs(gentype x) { return as_gentype(as_igentype(x) & LONG_MAX); }
// From 2^52 on, every double is a whole number.
gentype rint(gentype x) { return fabs(x) < 0x1p52 ? copysign(fabs(x) + 0x1p52 - 0x1p52, x) : x; }
gentype floor(gentype x) {
    gentype near = rint(x);
    return exceeds(near, x) ? near - 1 : near;
}
gentype ceil(gentype x) { return -floor(-x); }
gentype trunc(gentype x) { return copysign(floor(fabs(x)), x); }
gentype fmax(gentype x, gentype y) { return exceeds(x, y) || y != y ? x : y; }
gentype fmin(gentype x, gentype y) { return exceeds(y, x) || y != y ? x : y; }
gentype mad(gentype x, gentype y, gentype z) { return __il("dmad", x, y, z); }
gentype rsqrt(gentype x) { return 1 / sqrt(x); }
gentype nan(ulongn code) { return as_gentype(code | 0x7ff8000000000000); }

// Within one unit in the last place. Before Evergreen it takes Newton's steps from half the exponent.
static gentype rough_root(gentype x) {
    if (__has("dsqrt"))
        return __il("dsqrt", x);
    gentype root = as_gentype((as_igentype(x) >> 1) + (1023L << 51));
    #pragma unroll
    for (int step = 0; step < 4; step++)
        root = (root + x / root) * 0.5;
    return x > 0 && x < INFINITY ? root : x < 0 ? NOT_A_NUMBER : x;
}

// A root is the nearest double just when x lies between its products with its two neighbours.
gentype sqrt(gentype x) {
    gentype scaled = x * (x < 1 ? REAL(0x1p200) : REAL(0x1p-200)), root = rough_root(scaled);
    gentype above = root + root * 0x1.0000000000001p-53, below = root * 0x1.fffffffffffffp-1;  // By over half a unit.
    gentype too_low = less_product(scaled, root, above), too_high = less_product(scaled, root, below);
    return (too_low > 0 ? above : too_high <= 0 ? below : root) * (x < 1 ? REAL(0x1p-100) : REAL(0x1p100));
}

#pragma gentype floats
gentype copysign(gentype x, gentype y) { return bitselect(y, x, as_gentype((igentype)(IS_DOUBLE ? LONG_MAX : INT_MAX))); }
gentype fdim(gentype x, gentype y) { return exceeds(x, y) || isunordered(x, y) ? x - y : REAL(0); }
gentype maxmag(gentype x, gentype y) { return exceeds(fabs(x), fabs(y)) ? x : exceeds(fabs(y), fabs(x)) ? y : fmax(x, y); }
gentype minmag(gentype x, gentype y) { return exceeds(fabs(y), fabs(x)) ? x : exceeds(fabs(x), fabs(y)) ? y : fmin(x, y); }

gentype round(gentype x) {
    gentype whole = trunc(x);
    return fabs(x - whole) >= 0.5f ? whole + copysign(REAL(1), x) : whole;
}
gentype modf(gentype x, gentype *whole) {
    gentype kept = trunc(x);
    *whole = kept;
    return copysign(isinf(x) ? REAL(0) : x - kept, x);
}
gentype fract(gentype x, gentype *whole) {
    gentype below = floor(x), part = x - below;
    *whole = below;
    return isinf(x) || is_zero(x) ? copysign(REAL(0), x) : part == 1 ? EITHER(1 - 0x1p-24, 1 - 0x1p-53) : part;
}
gentype nextafter(gentype x, gentype y) {
    gentype moved = as_gentype(as_igentype(x) + (exceeds(y, x) != signbit(x) ? (igentype)1 : (igentype)-1));
    gentype least = copysign(as_gentype((igentype)1), y);
    return isunordered(x, y) ? x + y : !exceeds(x, y) && !exceeds(y, x) ? y : is_zero(x) ? least : moved;
}
gentype hypot(gentype x, gentype y) {
    gentype larger = fmax(fabs(x), fabs(y)), up = EITHER(0x1p80, 0x1p600), down = EITHER(0x1p-80, 0x1p-600);
    gentype scale = larger > EITHER(0x1p50, 0x1p450) ? down : larger < EITHER(0x1p-45, 0x1p-450) ? up : REAL(1);
    gentype a = x * scale, b = y * scale;
    return larger == INFINITY ? larger : sqrt(mad(a, a, b * b)) * POWER_OF_TWO(-exponent_of(scale));
}
