// Exponentials, logarithms, powers and the hyperbolic functions. The hardware's own promise only 21 bits.

// Far enough out to overflow or vanish, and near enough for `scaled`.
#define FARTHEST EITHER(170, 1400)
#define LOG10_2_HIGH EITHER(0x1.3440p-2, 0x1.34413509f8p-2)
#define LOG10_2_LOW EITHER(0x1.3509f8p-18, -0x1.80433b83b532ap-44)
// From here on, adding 1 to a number changes its logarithm by nothing.
#define HUGE EITHER(0x1p26, 0x1p55)

#pragma gentype floats
// e^(r + r_low) - 1, for a sum within ln(2) / 2 of zero.
static gentype small_expm1(gentype r, gentype r_low) {
    gentype sum = r + r_low;
    return r + mad(sum * sum, exp_series(sum), r_low);
}

// Writes e^(x + x_low) as (1 + result) * 2^k.
static gentype reduced_exp(gentype x, gentype x_low, intn *k) {
    gentype n = nearest_whole(x, REAL(M_LOG2E), k);
    return small_expm1(mad(n, -LN2_HIGH, x), mad(n, -LN2_LOW, x_low));
}

// The same for any x.
static gentype split_exp(gentype x, gentype x_low, intn *k) {
    return reduced_exp(within(x, -FARTHEST, FARTHEST), fabs(x) < FARTHEST ? x_low : REAL(0), k);
}

gentype exp(gentype x) {
    intn k;
    gentype part = reduced_exp(within(x, -FARTHEST, FARTHEST), REAL(0), &k);
    return scaled(1 + part, k);
}
gentype exp2(gentype x) {
    intn k;
    gentype near = within(x, -FARTHEST, FARTHEST), r = near - nearest_whole(near, REAL(1), &k);
    return scaled(1 + small_expm1(r * LN2_HIGH, r * LN2_LOW), k);
}
gentype exp10(gentype x) {
    intn k;
    gentype near = within(x, EITHER(-50, -400), EITHER(50, 400)), n = nearest_whole(near, REAL(M_LN10 / M_LN2), &k);
    return scaled(1 + small_expm1(mad(n, -LOG10_2_HIGH, near) * REAL(M_LN10), n * -LOG10_2_LOW * REAL(M_LN10)), k);
}
gentype expm1(gentype x) {
    intn k;
    gentype part = reduced_exp(within(x, REAL(-40), EITHER(89, 710)), REAL(0), &k), half_power = POWER_OF_TWO(k - 1);
    return x == 0 ? x : chosen(2 * mad(half_power, part, half_power - 0.5f), part, k);
}

// Writes x as (1 + result) * 2^n, with the result between -0.3 and 0.42.
static gentype reduced_log(gentype x, gentype *n) {
    intn exponent;
    gentype fraction = fraction_from(x, REAL(M_SQRT1_2), &exponent);
    *n = (gentype)exponent;
    return fraction - 1;
}

// ln(1 + f) - f. With s = f / (2 + f), the logarithm is 2 atanh(s), and 2s is f - sf.
static gentype log_rest(gentype f) {
    gentype s = ratio(f, 2 + f), z = s * s;
    return s * mad(z, mad(z, log_series(z), REAL(2.0 / 3)), -f);
}

static gentype log_or_special(gentype x, gentype usual) {
    gentype sign = magnified(x);
    return sign > 0 ? (x < INFINITY ? usual : x) : sign == 0 ? REAL(-INFINITY) : NOT_A_NUMBER;
}

gentype log(gentype x) {
    gentype n, f = reduced_log(x, &n);
    return log_or_special(x, mad(n, LN2_HIGH, f + mad(n, LN2_LOW, log_rest(f))));
}
gentype log2(gentype x) {
    gentype n, f = reduced_log(x, &n);
    return log_or_special(x, mad(f + log_rest(f), REAL(M_LOG2E), n));
}
gentype log10(gentype x) {
    gentype n, f = reduced_log(x, &n);
    return log_or_special(x, mad(n, LOG10_2_HIGH, mad(f + log_rest(f), REAL(M_LOG10E), n * LOG10_2_LOW)));
}
gentype log1p(gentype x) {
    gentype sum = 1 + x, n, reduced = reduced_log(sum, &n), f = n == 0 ? x : reduced;
    gentype lost = n == 0 ? REAL(0) : ratio(ordered_sum_low(REAL(1), x, sum), sum);
    return x == 0 ? x : log_or_special(sum, mad(n, LN2_HIGH, f + (mad(n, LN2_LOW, lost) + log_rest(f))));
}

// 2 atanh(s) - 2s. A power of a double magnifies the error a thousandfold, so there even this term has two parts.
static gentype atanh_rest(gentype s, gentype *low) {
    gentype z = s * s, cube = s * z, later = z * log_series(z), factor = REAL(2.0 / 3) + later, rest = cube * factor;
    *low = 0;
    if (IS_DOUBLE) {
        gentype cube_low = mad(s, product_low(s, s, z), product_low(s, z, cube));
        gentype factor_low = ordered_sum_low(REAL(2.0 / 3), later, factor) + 0x1p-53 / 3;
        *low = mad(cube, factor_low, mad(cube_low, factor, product_low(cube, factor, rest)));
    }
    return rest;
}

// ln(x), with several more bits in `low`.
static gentype long_log(gentype x, gentype *low) {
    gentype n, f = reduced_log(x, &n), divisor = 2 + f, inverse = ratio(REAL(1), divisor), s = f * inverse;
    gentype s_low = (less_product(f, s, divisor) - s * ordered_sum_low(REAL(2), f, divisor)) * inverse;
    gentype rest_low, rest = atanh_rest(s, &rest_low), whole = n * LN2_HIGH, first = whole + 2 * s, second = first + rest;
    gentype small = mad(n, LN2_LOW, mad(s_low, mad(2 * s, s, REAL(2)), rest_low));
    gentype lost = ordered_sum_low(whole, 2 * s, first) + ordered_sum_low(first, rest, second) + small;
    gentype sum = second + lost;
    *low = ordered_sum_low(second, lost, sum);
    return log_or_special(x, sum);
}

// x^(y + y_low), as the exponential of a product. So 0^0, 1^infinity and a negative x give NaN.
static gentype power(gentype x, gentype y, gentype y_low) {
    intn k;
    gentype log_low, logarithm = long_log(x, &log_low), product = y * logarithm;
    gentype low = mad(y_low, logarithm, mad(y, log_low, product_low(y, logarithm, product)));
    gentype part = split_exp(product, product == 0 ? REAL(0) : low, &k);
    return scaled(1 + part, k);
}

gentype powr(gentype x, gentype y) { return power(x, y, REAL(0)); }
gentype pow(gentype x, gentype y) {
    if (!IS_DOUBLE && __is_constant(y) && !any((high_word(y) != as_int(2.0f)) << 31))
        return x * x;
    gentype size = fabs(x) == 1 && y == y || is_zero(y) || x == 1 ? REAL(1) : powr(fabs(x), y), halved = y * 0.5f;
    gentype negative = has_fraction(y) ? (is_zero(x) || isinf(x) ? size : NOT_A_NUMBER) : has_fraction(halved) ? -size : size;
    return signbit(x) ? negative : size;
}
gentype pown(gentype x, intn n) {
    gentype high = (gentype)(n & -256), low = (gentype)(n & 255), y = high + low;
    return chosen(flipped(power(fabs(x), y, ordered_sum_low(high, low, y)), high_word(x) & n << 31), REAL(1), n);
}
gentype rootn(gentype x, intn n) {
    gentype degree = (gentype)n, y = ratio(REAL(1), degree);
    gentype size = power(chosen(fabs(x), x, n & 1), y, less_product(REAL(1), y, degree) * y);
    return chosen(flipped(size, high_word(x) & n << 31), NOT_A_NUMBER, n);
}
gentype cbrt(gentype x) { return copysign(power(fabs(x), REAL(1.0 / 3), EITHER(-0x1p-25 / 3, 0x1p-54 / 3)), x); }

// e^|x| / 2, which is finite a little longer than e^|x|.
static gentype half_growth(gentype x) {
    intn k;
    gentype part = split_exp(fabs(x), REAL(0), &k);
    return scaled(1 + part, k - 1);
}
gentype cosh(gentype x) {
    gentype growth = half_growth(x);
    return growth + ratio(REAL(0.25), growth);
}
gentype sinh(gentype x) {
    gentype size = fabs(x), z = x * x, growth = half_growth(x);
    return copysign(size < 1 ? mad(size, z * sinh_series(z), size) : growth - ratio(REAL(0.25), growth), x);
}
gentype tanh(gentype x) {
    gentype grown = expm1(2 * fabs(x)), divisor = grown + 2;
    return grown < 0x1p-60f ? x : copysign(grown > 2 ? 1 - ratio(REAL(2), divisor) : ratio(grown, divisor), x);
}
gentype asinh(gentype x) {
    gentype size = fabs(x), z = x * x, excess = size + ratio(z, 1 + sqrt(1 + z));
    return copysign(log1p(size > HUGE ? size : excess) + (size > HUGE ? REAL(M_LN2) : REAL(0)), x);
}
gentype acosh(gentype x) {
    gentype over = x - 1, excess = over + sqrt(mad(over, over, 2 * over));
    return x < 1 ? NOT_A_NUMBER : log1p(x > HUGE ? x : excess) + (x > HUGE ? REAL(M_LN2) : REAL(0));
}
gentype atanh(gentype x) {
    gentype size = fabs(x), excess = 2 * (size + ratio(x * x, 1 - size));
    return size > 1 ? NOT_A_NUMBER : copysign(0.5f * log1p(excess), x);
}
