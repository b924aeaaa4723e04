// Relational functions and shuffles: sections 6.11.6 and 6.11.12 of OpenCL 1.1.

#pragma gentype floats
TRUTH isequal(gentype x, gentype y) { return x == y; }
TRUTH isnotequal(gentype x, gentype y) { return x != y; }
TRUTH isgreater(gentype x, gentype y) { return x > y; }
TRUTH isgreaterequal(gentype x, gentype y) { return x >= y; }
TRUTH isless(gentype x, gentype y) { return x < y; }
TRUTH islessequal(gentype x, gentype y) { return x <= y; }
TRUTH islessgreater(gentype x, gentype y) { return x < y || x > y; }
TRUTH isfinite(gentype x) { return fabs(x) < INFINITY; }
TRUTH isinf(gentype x) { return fabs(x) == INFINITY; }
TRUTH isnan(gentype x) { return x != x; }
TRUTH isnormal(gentype x) { return fabs(x) < INFINITY && fabs(x) >= (IS_DOUBLE ? (sgentype)DBL_MIN : FLT_MIN); }
TRUTH isordered(gentype x, gentype y) { return x == x && y == y; }
TRUTH isunordered(gentype x, gentype y) { return x != x || y != y; }
TRUTH signbit(gentype x) { return as_igentype(x) < 0; }

#pragma gentype signed
int any(gentype x) {
    if (WIDTH == 1)
        return x < 0;
    if (WIDTH == 3)
        return (x.x | x.y | x.z) < 0;
    return any(x.lo | x.hi);
}
int all(gentype x) { return !any((gentype)~x); }

#pragma gentype integers floats
gentype bitselect(gentype a, gentype b, gentype mask) {
    if (sizeof(sgentype) <= 4 && __has("bfi"))
        return __il("bfi", mask, b, a);
    return as_gentype((ugentype)(as_ugentype(a) & ~as_ugentype(mask) | as_ugentype(b) & as_ugentype(mask)));
}
gentype select(gentype a, gentype b, igentype condition) { return condition ? b : a; }
gentype select(gentype a, gentype b, ugentype condition) { return condition ? b : a; }

resulttype shuffle(gentype x, uresulttype mask) {
    resulttype result;
    #pragma unroll
    for (int k = 0; k < RESULT_WIDTH; k++)
        result[k] = x[(uint)mask[k] & (WIDTH - 1)];
    return result;
}
resulttype shuffle2(gentype x, gentype y, uresulttype mask) {
    return (mask & WIDTH) != 0 ? shuffle(y, mask) : shuffle(x, mask);
}
