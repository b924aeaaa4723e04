// The math functions that are one instruction, or little more, and that the rest of the library builds on.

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

#pragma gentype double
gentype fabs(gentype x) { return as_gentype(as_igentype(x) & LONG_MAX); }
// From 2^52 on, every double is a whole number.
gentype rint(gentype x) { return fabs(x) < 0x1p52 ? copysign(fabs(x) + 0x1p52 - 0x1p52, x) : x; }
gentype floor(gentype x) {
    gentype near = rint(x);
    return near > x ? near - 1 : near;
}
gentype ceil(gentype x) { return -floor(-x); }
gentype trunc(gentype x) { return copysign(floor(fabs(x)), x); }
gentype fmax(gentype x, gentype y) { return x >= y || y != y ? x : y; }
gentype fmin(gentype x, gentype y) { return x <= y || y != y ? x : y; }
gentype mad(gentype x, gentype y, gentype z) { return __il("dmad", x, y, z); }
gentype sqrt(gentype x) { return __il("dsqrt", x); }
gentype rsqrt(gentype x) { return 1 / sqrt(x); }

#pragma gentype floats
gentype copysign(gentype x, gentype y) { return bitselect(y, x, as_gentype((igentype)(IS_DOUBLE ? LONG_MAX : INT_MAX))); }
