// Integer functions: section 6.11.3 of OpenCL 1.1, and 1.2's popcount.

#define IS_LONG (sizeof(sgentype) == 8)
#define SIGNED IS_SIGNED(sgentype)

#pragma gentype integers
gentype max(gentype x, gentype y) {
    if (IS_LONG && !__has("i64max"))
        return x > y ? x : y;
    if (IS_LONG)
        return SIGNED ? __il("i64max", x, y) : __il("u64max", x, y);
    return SIGNED ? __il("imax", x, y) : __il("umax", x, y);
}
gentype min(gentype x, gentype y) {
    if (IS_LONG && !__has("i64min"))
        return x < y ? x : y;
    if (IS_LONG)
        return SIGNED ? __il("i64min", x, y) : __il("u64min", x, y);
    return SIGNED ? __il("imin", x, y) : __il("umin", x, y);
}
gentype clamp(gentype x, gentype low, gentype high) { return min(max(x, low), high); }
ugentype abs(gentype x) {
    if (SIGNED && IS_LONG && __is_constant(x))  // So that a divisor stays one.
        return (ugentype)((x ^ x >> 63) - (x >> 63));
    return SIGNED ? (ugentype)max(x, (gentype)-x) : (ugentype)x;
}
ugentype abs_diff(gentype x, gentype y) { return (ugentype)max(x, y) - (ugentype)min(x, y); }
gentype hadd(gentype x, gentype y) { return (x & y) + ((x ^ y) >> 1); }
gentype rhadd(gentype x, gentype y) { return (x | y) - ((x ^ y) >> 1); }

// The end of the range that has the sign of x.
static gentype limit(gentype x) { return x >> (BITS(sgentype) - 1) ^ LARGEST(sgentype); }

gentype add_sat(gentype x, gentype y) {
    gentype sum = x + y;
    if (SIGNED)
        return ((sum ^ x) & (sum ^ y)) < 0 ? limit(x) : sum;
    return sum < x ? (gentype)LARGEST(sgentype) : sum;
}
gentype sub_sat(gentype x, gentype y) {
    gentype difference = x - y;
    if (SIGNED)
        return ((x ^ y) & (difference ^ x)) < 0 ? limit(x) : difference;
    return x < y ? (gentype)0 : difference;
}

gentype mul_hi(gentype x, gentype y) {
    if (sizeof(sgentype) < 4)
        return (gentype)((uintn)x * (uintn)y >> BITS(sgentype));
    if (!IS_LONG)
        return SIGNED ? __il("imul_high", x, y) : __il("umul_high", x, y);
    if (SIGNED)
        return (gentype)mul_hi((ulongn)x, (ulongn)y) - (x >> 63 & y) - (y >> 63 & x);
    ulongn x0 = (ulongn)(uintn)x, x1 = x >> 32, y0 = (ulongn)(uintn)y, y1 = y >> 32;
    ulongn middle = x1 * y0 + (x0 * y0 >> 32);
    return x1 * y1 + (middle >> 32) + ((x0 * y1 + (ulongn)(uintn)middle) >> 32);
}
gentype mad_hi(gentype x, gentype y, gentype z) { return mul_hi(x, y) + z; }

// Works out the sum at twice the width, as two halves.
gentype mad_sat(gentype x, gentype y, gentype z) {
    ugentype low = (ugentype)((uintn)x * (uintn)y);
    if (IS_LONG)
        low = (ugentype)(x * y);
    ugentype sum = low + (ugentype)z;
    gentype high = mul_hi(x, y) + (sum < low ? (gentype)1 : (gentype)0);
    if (!SIGNED)
        return high != 0 ? (gentype)LARGEST(sgentype) : (gentype)sum;
    high += z >> (BITS(sgentype) - 1);
    return high != (gentype)sum >> (BITS(sgentype) - 1) ? limit(high) : (gentype)sum;
}

gentype rotate(gentype x, gentype count) {
    if (sizeof(sgentype) == 4 && __has("bitalign"))
        return __il("bitalign", x, x, -count);
    uintn left = (uintn)count & (BITS(sgentype) - 1);
    return (gentype)((ugentype)x << left | (ugentype)x >> (-left & (BITS(sgentype) - 1)));
}

gentype clz(gentype x) {
    if (!IS_LONG)
        return (gentype)(min(__il("ffb_hi", (uintn)(ugentype)x), 32u) - (32 - BITS(sgentype)));
    uintn high = clz((uintn)(x >> 32));
    return (gentype)(high == 32 ? 32 + clz((uintn)x) : high);
}
gentype popcount(gentype x) {
    if (IS_LONG)
        return (gentype)(popcount((uintn)x) + popcount((uintn)(x >> 32)));
    return (gentype)__il("icbits", (uintn)(ugentype)x);
}

#pragma gentype int
gentype mul24(gentype x, gentype y) { return __has("imul24") ? __il("imul24", x, y) : x * y; }
shortn upsample(charn high, ucharn low) { return (shortn)high << 8 | (shortn)low; }
ushortn upsample(ucharn high, ucharn low) { return (ushortn)high << 8 | (ushortn)low; }
intn upsample(shortn high, ushortn low) { return (intn)high << 16 | (intn)low; }
uintn upsample(ushortn high, ushortn low) { return (uintn)high << 16 | (uintn)low; }
longn upsample(intn high, uintn low) { return (longn)high << 32 | (longn)low; }
ulongn upsample(uintn high, uintn low) { return (ulongn)high << 32 | (ulongn)low; }

#pragma gentype uint
gentype mul24(gentype x, gentype y) { return __has("umul24") ? __il("umul24", x, y) : x * y; }

#pragma gentype int uint
gentype mad24(gentype x, gentype y, gentype z) { return mul24(x, y) + z; }
