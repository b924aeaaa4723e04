// Taking numbers apart, and arithmetic that loses nothing. A name that ends in `low` holds what rounding left out of another.

#define LEAST_NORMAL EITHER(0x1p-126, 0x1p-1022)
#define DIGITS (IS_DOUBLE ? 53 : 24)
// With this added, a number's last bit counts in ones.
#define ROUNDER EITHER(0x1.8p23, 0x1.8p52)

#pragma gentype floats
// The word with the sign and the exponent.
static intn high_word(gentype x) { return (intn)(as_igentype(x) >> BITS(sgentype) - 32); }
static gentype with_high_word(gentype x, intn word) {
    if (IS_DOUBLE)
        return as_gentype(upsample(word, (uintn)as_igentype(x)));
    return as_gentype(word);
}
static intn exponent_of(gentype x) { return (high_word(x) >> EXPONENT_SHIFT & 2 * BIAS + 1) - BIAS; }
// Negated where the top bit of `signs` is set.
static gentype flipped(gentype x, intn signs) { return with_high_word(x, high_word(x) ^ signs & INT_MIN); }
// `?:` wants a condition as wide as its choices.
static gentype chosen(gentype set, gentype clear, intn flags) {
    if (IS_DOUBLE)
        return (igentype)flags != 0 ? set : clear;
    return __il("cmov_logical", as_gentype(flags), set, clear);
}
// The chip adds and multiplies denormal doubles, but compares and divides them as zeros. These tests tell them apart.
static gentype magnified(gentype x) { return IS_DOUBLE ? x * 0x1p60f : x; }
static TRUTH is_zero(gentype x) { return magnified(x) == 0; }
static TRUTH exceeds(gentype a, gentype b) { return IS_DOUBLE ? magnified(a - b) > 0 : a > b; }
static TRUTH has_fraction(gentype x) { return exceeds(fabs(x - rint(x)), REAL(0)); }
// For a divisor that is known not to be huge.
static gentype ratio(gentype a, gentype b) {
    if (IS_DOUBLE)
        return a / b;
    return native_divide(a, b);
}
// Steps of a polynomial, from its highest power down.
static gentype horner(gentype x, gentype a, gentype b) { return mad(a, x, b); }
static gentype horner(gentype x, gentype a, gentype b, gentype c) { return mad(mad(a, x, b), x, c); }
static gentype horner(gentype x, gentype a, gentype b, gentype c, gentype d) { return mad(horner(x, a, b, c), x, d); }
// Unlike `clamp`, it keeps a NaN.
static gentype within(gentype x, gentype least, gentype most) { return x < least ? least : x > most ? most : x; }

// The whole number nearest to x * factor, which is small, and the same as an integer.
static gentype nearest_whole(gentype x, gentype factor, intn *count) {
    gentype shifted = mad(x, factor, ROUNDER);
    *count = (intn)as_igentype(shifted) - (intn)as_igentype(ROUNDER);
    return shifted - ROUNDER;
}

// x * 2^k, for x near 1. Two steps reach past both ends of the range, and only the second rounds.
static gentype scaled(gentype x, intn k) {
    intn first = k >> 1;
    return x * POWER_OF_TWO(first) * POWER_OF_TWO(k - first);
}

// Writes x as a fraction from `least` up to twice that, times a power of two. Only the high word of `least` counts.
static gentype fraction_from(gentype x, gentype least, intn *exponent) {
    gentype normal = IS_DOUBLE ? (x < LEAST_NORMAL ? x * 0x1p54f : x) : x;
    intn excess = high_word(normal) - high_word(least) >> EXPONENT_SHIFT;
    *exponent = IS_DOUBLE ? ((intn)(x < LEAST_NORMAL) ? excess - 54 : excess) : excess;
    return with_high_word(normal, high_word(normal) - (excess << EXPONENT_SHIFT));
}

gentype frexp(gentype x, intn *exponent) {
    intn found;
    gentype fraction = fraction_from(fabs(x), REAL(0.5), &found);
    *exponent = (intn)(!is_zero(x) && isfinite(x)) ? found : (intn)0;
    return !is_zero(x) && isfinite(x) ? copysign(fraction, x) : x * 2;
}
gentype ldexp(gentype x, intn k) {
    intn exponent;
    gentype fraction = frexp(x, &exponent);
    return scaled(fraction, clamp(exponent + clamp(k, -4096, 4096), 6 - 2 * BIAS, 2 * BIAS));
}
intn ilogb(gentype x) {
    intn exponent;
    fraction_from(fabs(x), REAL(1), &exponent);
    return (intn)is_zero(x) ? (intn)FP_ILOGB0 : (intn)isfinite(x) ? exponent : (intn)INT_MAX;
}
gentype logb(gentype x) { return is_zero(x) ? REAL(-INFINITY) : isfinite(x) ? (gentype)ilogb(x) : fabs(x); }

// a + b - sum, where `sum` is a + b rounded. The first is for an `a` that is 0 or no smaller than b.
static gentype ordered_sum_low(gentype a, gentype b, gentype sum) { return b - (sum - a); }
static gentype sum_low(gentype a, gentype b, gentype sum) {
    gentype from_b = sum - a;
    return (a - (sum - from_b)) + (b - from_b);
}

static gentype upper_half(gentype x) {
    gentype spread = x * EITHER(0x1p12 + 1, 0x1p27 + 1);
    return spread - (spread - x);
}
// a * b - product, where `product` is a * b rounded. Products of halves are exact (Dekker, 1971).
static gentype product_low(gentype a, gentype b, gentype product) {
    if (__has("fma"))
        return fma(a, b, -product);
    gentype a_high = upper_half(a), a_low = a - a_high, b_high = upper_half(b), b_low = b - b_high;
    return mad(a_low, b_low, mad(a_low, b_high, mad(a_high, b_low, mad(a_high, b_high, -product))));
}
// x - a * b, where they nearly cancel.
static gentype less_product(gentype x, gentype a, gentype b) {
    if (__has("fma"))
        return fma(-a, b, x);
    gentype product = a * b;
    return x - product - product_low(a, b, product);
}

gentype fma(gentype a, gentype b, gentype c) {
    if (!__has("fma"))
        return fused(a, b, c);
    return IS_DOUBLE ? __il("dmad", a, b, c) : __il("fma", a, b, c);
}

#pragma lanewise floats
// The two small parts are added with rounding to odd, so that the last sum rounds as the whole would (Boldo and Melquiond, 2008).
static gentype fused(gentype a, gentype b, gentype c) {
    if (is_zero(a) || is_zero(b) || is_zero(c) || !isfinite(a) || !isfinite(b))
        return is_zero(c) && !is_zero(a) && !is_zero(b) ? a * b : a * b + c;
    int a_exponent, b_exponent, c_exponent;
    gentype x = frexp(a, &a_exponent), y = frexp(b, &b_exponent), z = frexp(c, &c_exponent);
    int exponent = a_exponent + b_exponent;
    if (!isfinite(c) || c_exponent - exponent > DIGITS + 2)
        return c;
    gentype term = z * POWER_OF_TWO(max(c_exponent - exponent, -2 * DIGITS - 8));
    gentype product = x * y, lost = product_low(x, y, product), sum = product + term, left = sum_low(product, term, sum);
    gentype tail = left + lost, tail_low = sum_low(left, lost, tail);
    igentype inwards = tail_low != 0 && (tail_low < 0) != (tail < 0);
    gentype odd = as_gentype(as_igentype(tail) - inwards | tail_low != 0), whole = sum + odd;
    gentype result = ldexp(whole, exponent);
    if (!IS_DOUBLE)
        return result;
    // A denormal has been rounded twice, which goes wrong only if the second time was a tie.
    gentype dropped = whole - ldexp(result, -exponent), beyond = sum_low(sum, odd, whole);
    bool tie = dropped != 0 && fabs(dropped) == ldexp(REAL(1), -1075 - exponent);
    return tie && beyond * dropped > 0 ? result + copysign(REAL(0x1p-1074), dropped) : result;
}

// Long division, a bit at a time. What is left is exact, and with `nearest` it may be below zero.
static gentype left_over(gentype x, gentype y, int nearest, intn *quotient) {
    int x_exponent, y_exponent, bits = 0;
    gentype left = fraction_from(fabs(x), REAL(1), &x_exponent), divisor = fraction_from(fabs(y), REAL(1), &y_exponent);
    *quotient = 0;
    if (!isfinite(x) || isnan(y) || is_zero(y))
        return NOT_A_NUMBER;
    if (is_zero(x) || isinf(y) || x_exponent < y_exponent - 1)
        return x;
    left *= 0.5f;
    for (int k = x_exponent - y_exponent; k >= 0; k--) {
        gentype doubled = left + left;
        bits += bits + (doubled >= divisor);
        left = doubled >= divisor ? doubled - divisor : doubled;
    }
    bool over = nearest && (left + left > divisor || left + left == divisor && bits & 1);
    *quotient = signbit(x) != signbit(y) ? -(bits + over & 127) : bits + over & 127;
    return flipped(scaled(over ? left - divisor : left, y_exponent), high_word(x));
}

#pragma gentype floats
gentype remquo(gentype x, gentype y, intn *quotient) {
    intn bits;
    gentype left = left_over(x, y, true, &bits);
    *quotient = bits;
    return left;
}
gentype remainder(gentype x, gentype y) {
    intn unused;
    return left_over(x, y, true, &unused);
}
gentype fmod(gentype x, gentype y) {
    intn unused;
    return left_over(x, y, false, &unused);
}
