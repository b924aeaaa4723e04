// The operators that no single instruction does. The compiler calls these itself.

#pragma gentype float
// `div` multiplies by a reciprocal, which for a huge divisor is a denormal and so becomes zero.
static gentype __quotient(gentype a, gentype b) {
    if (EXACT_DIVISION)
        return (gentype)((doublen)a / (doublen)b);
    if (RELAXED)
        return __il("div_zeroop(infinity)", a, b);
    if (__is_constant(b) && all((as_uintn(b) & 0x7fffffff) < 0x7e800000))
        return __il("div_zeroop(infinity)", a, b);
    gentype scale = fabs(b) > 0x1p126f ? (gentype)0.25f : (gentype)1.0f;
    return __il("div_zeroop(infinity)", a * scale, b * scale);
}

#pragma gentype signed
static gentype __quotient(gentype a, gentype b) {
    gentype sign = (a ^ b) >> (BITS(sgentype) - 1);
    return ((gentype)(abs(a) / abs(b)) ^ sign) - sign;
}
static gentype __remainder(gentype a, gentype b) {
    gentype sign = a >> (BITS(sgentype) - 1);
    return ((gentype)(abs(a) % abs(b)) ^ sign) - sign;
}

#pragma lanewise ulong
static gentype __quotient(gentype a, gentype b) {
    if (__has("u64div"))
        return __il("u64div", a, b);
    if (__is_constant(b) && b && !(b & b - 1))
        return a >> 63 - clz(b);
    if (__is_constant(b) && b) {
        ulong rough = mul_hi(a, __inverse(b));  // At most one too few.
        return rough + (a - rough * b >= b);
    }
    if ((a | b) >> 32 == 0)
        return (uint)a / (uint)b;
    // As in Rodeheffer's "Software integer division" (2008): 2^64 / b from below, by two of Newton's steps.
    float size = (uint)(b >> 32) * 0x1p32f + (uint)b;
    ulong inverse = (ulong)native_divide(0x1.fffff8p63f, size);
    inverse += mul_hi(inverse, -b * inverse);
    inverse += mul_hi(inverse, -b * inverse);
    ulong rough = mul_hi(a, inverse), left = a - rough * b;
    return rough + (left >= b) + (left >= b & left - b >= b);
}
static gentype __remainder(gentype a, gentype b) { return a - a / b * b; }

// Between floats and integers, where either has 64 bits.

#pragma scalar
// With 2^52 added, a double's low word counts in ones.
static double from_word(uint x) { return as_double((uint2)(x, 0x43300000)) - 0x1p52; }
static uint to_word(double x) {
    double size = fabs(x), near = size + 0x1p52;
    uint sign = as_int2(x).y >> 31;
    return (as_uint2(near).x - (near - 0x1p52 - size > 0) ^ sign) - sign;
}

#pragma lanewise integers
static resulttype __converted(gentype x) {
    if (sizeof(gentype) < 8 && IS_SIGNED(gentype))
        return as_double((uint2)((uint)x ^ 0x80000000, 0x43300000)) - (0x1p52 + 0x1p31);
    if (sizeof(gentype) < 8)
        return from_word(x);
    if (sizeof(resulttype) == 8 && IS_SIGNED(gentype))
        return (double)(int)(x >> 32) * 0x1p32 + from_word(x);
    if (sizeof(resulttype) == 8)
        return from_word(x >> 32) * 0x1p32 + from_word(x);
    // The top 32 bits, with a last bit that says whether any below them is set, round as all 64 would.
    ulong size = abs(x);
    int dropped = 32 - clz((uint)(size >> 32));
    uint top = (uint)(size >> dropped) | (size >> dropped << dropped != size);
    float result = top * as_float((127 + dropped) << 23);
    return x < 0 ? -result : result;
}

#pragma lanewise floats
static resulttype __converted(gentype x) {
    if (sizeof(resulttype) < 8)
        return to_word(x);
    uint high = (uint)(fabs(x) * 0x1p-32f);
    ulong whole = upsample(high, (uint)(fabs(x) - (gentype)high * 0x1p32f));
    return x < 0 ? -whole : whole;
}
