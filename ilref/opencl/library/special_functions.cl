// The error functions and the gamma functions.

// Up to here, gamma is reached from near 1 by its recurrence, which keeps small factorials exact. Then Stirling's formula serves.
#define LAST_STEP 10.5f
#define IS_POLE(x) (x <= 0 && !has_fraction(x))

#pragma gentype floats
// erfc(size) is e^(-size^2) / (1 + 2 size), times a function that stays near 1.
static gentype upper_tail(gentype x) {
    intn k;
    gentype size = within(fabs(x), REAL(0), EITHER(11, 28)), square = size * size;
    gentype part = reduced_exp(-square, -product_low(size, size, square), &k);
    gentype factor = ratio(erfc_series(ratio(size - 3, size + 3)), mad(size, REAL(2), REAL(1)));
    return scaled(mad(factor, part, factor), k);
}
static gentype small_erf(gentype x) { return x * erf_series(x * x); }

gentype erf(gentype x) { return fabs(x) < 1 ? small_erf(x) : copysign(1 - upper_tail(x), x); }
gentype erfc(gentype x) {
    gentype tail = upper_tail(x);
    return fabs(x) < 0.5f ? 1 - small_erf(x) : x < 0 ? 2 - tail : tail;
}

#pragma scalar floats
// With f = x - rint(x), the factors between gamma(1 + f) and gamma(x). They multiply it above 1, and divide it below.
static gentype steps(gentype x) {
    gentype product = 1, whole = rint(x), first = whole > 0 ? x - whole + 1 : x;
    int count = (int)(float)(whole > 0 ? whole - 1 : 1 - whole);
    for (gentype factor = first; count > 0; count--) {
        product *= factor;
        factor += 1;
    }
    return whole == 0 ? x : product;
}
// 1 / gamma(1 + f) - 1.
static gentype near_one(gentype x) {
    gentype f = x - rint(x);
    return f * gamma_series(f);
}
// gamma(x) * gamma(-x), for a negative x.
static gentype reflection(gentype x) { return ratio(REAL(M_PI), -x * sinpi(x)); }

#pragma lanewise floats
gentype tgamma(gentype x) {
    if (x != x || x < 0 && !has_fraction(x))
        return NOT_A_NUMBER;
    if (fabs(x) < LAST_STEP) {
        gentype product = steps(x), inverse = 1 + near_one(x);
        return x > 0.5f ? ratio(product, inverse) : magnified(ratio(REAL(1), inverse * magnified(product)));
    }
    gentype size = fmin(fabs(x), REAL(200)), log_low, logarithm = long_log(size, &log_low);
    gentype product = (size - 0.5f) * logarithm, exponent = product - size;
    gentype low = mad(size - 0.5f, log_low, product_low(size - 0.5f, logarithm, product));
    int k;
    gentype part = split_exp(flipped(exponent, high_word(x)), flipped(low + ordered_sum_low(product, -size, exponent), high_word(x)), &k);
    gentype stirling = stirling_series(ratio(REAL(1), size)), factor = x < 0 ? ratio(reflection(x), stirling) : stirling;
    return scaled(mad(factor, part, factor), k);
}

gentype lgamma(gentype x) {
    if (IS_POLE(x) || !isfinite(x))
        return x != x ? x : REAL(INFINITY);
    if (fabs(x) < LAST_STEP) {
        gentype of_steps = log(fabs(steps(x)));
        return (x > 0.5f ? of_steps : -of_steps) - log1p(near_one(x)) + 0;
    }
    gentype size = fabs(x), of_size = mad(size - 0.5f, log(size) - 1, log(stirling_series(ratio(REAL(1), size))) - 0.5f);
    return x < 0 ? log(fabs(reflection(x))) - of_size : of_size;
}

#pragma gentype floats
gentype lgamma_r(gentype x, intn *sign) {
    gentype result = lgamma(x);
    *sign = (intn)IS_POLE(x) ? (intn)0 : (intn)(x == x && signbit(x) && signbit(sinpi(x))) ? (intn)-1 : (intn)1;
    return result;
}
