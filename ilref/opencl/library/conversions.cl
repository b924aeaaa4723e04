// `convert_` with saturation or rounding, and vectors in memory: sections 6.2.3 and 6.11.7 of OpenCL 1.1.
// A call's name sets `resulttype`, SATURATED and ROUNDING, or for loads and stores the width.

#pragma gentype integers
static resulttype convert(gentype x) {
    if (IS_FLOAT(sresulttype)) {
        resulttype near = (resulttype)x;
        if (ROUNDING <= TO_EVEN || BITS(sgentype) <= (sizeof(sresulttype) == 8 ? 32 : 16))
            return near;
        // Rounding may have reached a power of two that `gentype` lacks.
        iresulttype beyond = near >= (sresulttype)LARGEST(sgentype) ? (iresulttype)-1 : (iresulttype)0;
        gentype back = (gentype)near;
        return directed(near, (iresulttype)(back > x) | beyond, (iresulttype)(back < x) & ~beyond, ROUNDING);
    }
    gentype kept = x;
    if (SATURATED && IS_SIGNED(sgentype) && (!IS_SIGNED(sresulttype) || sizeof(sresulttype) < sizeof(sgentype)))
        kept = max(kept, (gentype)(sgentype)SMALLEST(sresulttype));
    if (SATURATED && (ulong)LARGEST(sresulttype) < (ulong)LARGEST(sgentype))
        kept = min(kept, (gentype)(sgentype)LARGEST(sresulttype));
    return (resulttype)kept;
}

#pragma gentype floats
// Moves a result that was rounded to nearest, where that went the wrong way.
static gentype directed(gentype near, igentype above, igentype below, int rounding) {
    igentype bits = as_igentype(near), outwards = bits < 0 ? below : above, inwards = bits < 0 ? above : below;
    igentype negative = bits < 0, none = (igentype)0;
    igentype shrinks = rounding == TO_ZERO ? none == none : rounding == UPWARDS ? negative : !negative;
    return as_gentype(shrinks && outwards ? bits - 1 : !shrinks && inwards ? bits + 1 : bits);
}

static resulttype convert(gentype x) {
    if (IS_FLOAT(sresulttype)) {
        resulttype near = (resulttype)x;
        if (ROUNDING <= TO_EVEN || sizeof(sresulttype) >= sizeof(sgentype))
            return near;
        return directed(near, (intn)((gentype)near > x), (intn)((gentype)near < x), ROUNDING);
    }
    gentype whole = ROUNDING == TO_EVEN ? rint(x) : ROUNDING == UPWARDS ? ceil(x) : ROUNDING == DOWNWARDS ? floor(x) : x;
    if (!SATURATED)
        return (resulttype)whole;
    gentype floored = x == x ? fmax(whole, (gentype)(sgentype)SMALLEST(sresulttype)) : (gentype)0;
    if (sizeof(sresulttype) < 4)
        return (resulttype)fmin(floored, (gentype)(sgentype)LARGEST(sresulttype));
    return (iresulttype)(floored >= (sgentype)LARGEST(sresulttype)) ? (resulttype)LARGEST(sresulttype) : (resulttype)floored;
}

#pragma gentype integers floats
static gentype vloadn(size_t offset, const sgentype *p) { return __vector_at(p + offset * WIDTH); }
static void vstoren(gentype data, size_t offset, sgentype *p) { __vector_at(p + offset * WIDTH) = data; }

// Halves.

#define ALIGNED_WIDTH (WIDTH == 3 ? 4 : WIDTH)
#define HALVES(p) __vector_at((ushort *)(p))

#pragma gentype uint
static floatn from_half(gentype bits) {
    if (__has("f162f"))
        return as_floatn(__il("f162f", bits));
    gentype size = bits & 0x7fff;
    gentype normal = (size << 13) + (size >= 0x7c00 ? (gentype)(224 << 23) : (gentype)(112 << 23));
    return as_floatn((size < 0x400 ? as_uintn((floatn)size * 0x1p-24f) : normal) | (bits & 0x8000) << 16);
}
static floatn vload_halfn(size_t offset, const half *p) { return from_half((uintn)HALVES(p + offset * WIDTH)); }
static floatn vloada_halfn(size_t offset, const half *p) { return from_half((uintn)HALVES(p + offset * ALIGNED_WIDTH)); }

// A sum with 2^13 times its leading place rounds a float to a half's last place, and has the count of those in its own.
static gentype nearest_half(gentype bits) {
    gentype whole = bits & 0x7fffffff, size = min(whole, (gentype)0x47800000);
    gentype large = max(size & 0x7f800000, (gentype)0x38800000) + (13 << 23);
    gentype count = as_uintn(as_floatn(size) + as_floatn(large)) - large;
    return (whole > 0x7f800000 ? (gentype)0x7e00 : count + (large >> 13) - (126 << 10)) | (bits >> 16 & 0x8000);
}

#pragma gentype floats
// Counts the half's last places in x, rounds the count, and adds it to the exponent, into which it may carry.
static ushortn to_half(gentype x, int rounding) {
    if (!IS_DOUBLE && rounding <= TO_EVEN)
        return (ushortn)nearest_half(as_uintn((floatn)x));
    gentype size = fmin(fabs(x), (gentype)65535);
    intn exponent = max((intn)(as_igentype(size) >> (IS_DOUBLE ? 52 : 23)) - (IS_DOUBLE ? 1023 : 127), -14);
    gentype places = copysign(size, x) * (gentype)as_floatn((127 + 10 - exponent) << 23);
    gentype whole = rounding <= TO_EVEN ? rint(places) : rounding == TO_ZERO ? trunc(places) : rounding == UPWARDS ? ceil(places) : floor(places);
    intn bits = ((exponent + 14) << 10) + (intn)fabs(whole);
    bits = (intn)isfinite(x) ? bits : (intn)isnan(x) ? (intn)0x7e00 : (intn)0x7c00;
    return (ushortn)(bits | ((intn)signbit(x) ? (intn)0x8000 : (intn)0));
}
static void vstore_halfn(gentype data, size_t offset, half *p) { HALVES(p + offset * WIDTH) = to_half(data, ROUNDING); }
static void vstorea_halfn(gentype data, size_t offset, half *p) { HALVES(p + offset * ALIGNED_WIDTH) = to_half(data, ROUNDING); }
