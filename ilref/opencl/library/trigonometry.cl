// Sines, tangents and their inverses. An angle is first written as so many right angles, and a rest within half of one.

// Below this, the number of right angles has so few bits that its product with each of the first three parts is exact.
#define LARGE_ANGLE EITHER(0x1p12, 0x1p20)
#define RIGHT_ANGLE_0 EITHER(0x1.922p0, 0x1.921fb58p0)
#define RIGHT_ANGLE_1 EITHER(-0x1.2aep-18, -0x1.dde974p-27)
#define RIGHT_ANGLE_2 EITHER(-0x1.deap-31, 0x1.1a6263p-54)
#define RIGHT_ANGLE_3 EITHER(0x1.184698p-44, 0x1.8a2e03707344ap-81)

#define SIZE BITS(sgentype)
#define HALF_SIZE (SIZE / 2)
#define FRACTION_BITS (IS_DOUBLE ? 52 : 23)
#define HALF_SIZE_DOWN EITHER(0x1p-16, 0x1p-32)
#define UPPER(bits) ((gentype)(uintn)((bits) >> HALF_SIZE))
#define LOWER(bits) ((gentype)(uintn)((bits) & ((ugentype)1 << HALF_SIZE) - 1))
#define JOINED(a, b) (a << place | b >> 1 >> ~place)
#define WINDOW(a, b, c) (IS_DOUBLE ? (ugentype)upsample(JOINED(a, b), JOINED(b, c)) : (ugentype)JOINED(a, b))

#pragma lanewise uint
static gentype table_word(gentype index) { return two_over_pi[index]; }

#pragma gentype floats
// The word that lies k after a bit's own. A float reaches so few that choosing is shorter than reading each lane.
static uintn word_after(gentype size, uintn place, int k) {
    if (IS_DOUBLE)
        return table_word((place >> 5) + k);
    uintn a = two_over_pi[k + 1], b = two_over_pi[k + 2], c = two_over_pi[k + 3], d = two_over_pi[k + 4], e = two_over_pi[k + 5];
    return place < 64 ? a : place < 96 ? b : place < 128 ? c : place < 160 ? d : e;
}

// Multiplies by just those bits of 2 / pi that give neither whole turns nor too little to matter (Payne and Hanek, 1983).
static gentype large_rest(gentype size, intn *quadrant) {
    ugentype one = (ugentype)1 << FRACTION_BITS, digits = as_ugentype(size) & one - 1 | one;
    uintn place = (uintn)max(exponent_of(size) + (62 - FRACTION_BITS), 0);
    uintn w0 = word_after(size, place, 0), w1 = word_after(size, place, 1), w2 = word_after(size, place, 2);
    uintn w3 = word_after(size, place, 3), w4 = word_after(size, place, 4), w5 = word_after(size, place, 5);
    uintn w6 = word_after(size, place, 6);
    ugentype first = WINDOW(w0, w1, w2), second = IS_DOUBLE ? WINDOW(w2, w3, w4) : WINDOW(w1, w2, w3);
    ugentype third = IS_DOUBLE ? WINDOW(w4, w5, w6) : WINDOW(w2, w3, w4);
    ugentype carried = mul_hi(digits, third), low = digits * second + carried;
    ugentype high = digits * first + mul_hi(digits, second) + (low < carried ? (ugentype)1 : (ugentype)0);
    *quadrant = (intn)(high + ((ugentype)1 << SIZE - 3) >> SIZE - 2);

    // Halves of words convert exactly.
    gentype top = (gentype)(intn)((igentype)(high << 2) >> HALF_SIZE + 2) * EITHER(0x1p16, 0x1p32);
    gentype upper = top + LOWER(high), next = UPPER(low) * HALF_SIZE_DOWN, sum = upper + next;
    gentype lost = ordered_sum_low(top, LOWER(high), upper) + ordered_sum_low(upper, next, sum);
    gentype below = mad(LOWER(low), HALF_SIZE_DOWN * HALF_SIZE_DOWN, lost), angle = sum * REAL(M_PI);
    gentype angle_low = mad(below, REAL(M_PI), mad(sum, PI_LOW, product_low(sum, REAL(M_PI), angle)));
    return size < INFINITY ? (angle + angle_low) * EITHER(0x1p-31, 0x1p-63) : NOT_A_NUMBER;
}

static int any_large(gentype size) {
    if (WIDTH == 1)
        return size >= LARGE_ANGLE;
    return any(size >= LARGE_ANGLE);
}

// Of |x| radians.
static gentype rest_of_radians(gentype x, intn *quadrant) {
    gentype size = fabs(x), n = nearest_whole(size, REAL(M_2_PI), quadrant);
    gentype exact = mad(n, -RIGHT_ANGLE_1, mad(n, -RIGHT_ANGLE_0, size)), near = mad(n, -RIGHT_ANGLE_2, exact);
    gentype rest = near + mad(n, -RIGHT_ANGLE_3, mad(n, -RIGHT_ANGLE_2, exact - near));
    if (any_large(size)) {
        intn large_quadrant, small_quadrant = *quadrant;
        gentype large = large_rest(size, &large_quadrant);
        rest = size >= LARGE_ANGLE ? large : rest;
        *quadrant = (intn)(size >= LARGE_ANGLE) ? large_quadrant : small_quadrant;
    }
    return rest;
}

// Of |x| half turns.
static gentype rest_of_half_turns(gentype x, intn *quadrant) {
    gentype size = fabs(x), in_turn = mad(floor(size * 0.5f), REAL(-2), size);
    gentype rest = mad(nearest_whole(in_turn, REAL(2), quadrant), REAL(-0.5), in_turn);
    return mad(rest, REAL(M_PI), rest * PI_LOW);
}

static gentype sine(gentype rest, intn quadrant) {
    gentype z = rest * rest;
    gentype odd = mad(rest, z * sin_series(z), rest), even = mad(z, cos_series(z), REAL(1));
    return flipped(chosen(even, odd, quadrant & 1), quadrant << 30);
}
static gentype tangent(gentype rest, intn quadrant) {
    gentype z = rest * rest, near = mad(rest, z * tan_series(z), rest);
    return chosen(ratio(REAL(-1), near), near, quadrant & 1);
}

gentype sin(gentype x) {
    intn quadrant;
    gentype rest = rest_of_radians(x, &quadrant);
    return flipped(sine(rest, quadrant), high_word(x));
}
gentype cos(gentype x) {
    intn quadrant;
    gentype rest = rest_of_radians(x, &quadrant);
    return sine(rest, quadrant + 1);
}
gentype sincos(gentype x, gentype *cosine) {
    intn quadrant;
    gentype rest = rest_of_radians(x, &quadrant);
    *cosine = sine(rest, quadrant + 1);
    return flipped(sine(rest, quadrant), high_word(x));
}
gentype tan(gentype x) {
    intn quadrant;
    gentype rest = rest_of_radians(x, &quadrant);
    return flipped(tangent(rest, quadrant), high_word(x));
}

// Adding 0 turns -0 into +0.
gentype sinpi(gentype x) {
    intn quadrant;
    gentype rest = rest_of_half_turns(x, &quadrant);
    return flipped(sine(rest, quadrant) + 0, high_word(x));
}
gentype cospi(gentype x) {
    intn quadrant;
    gentype rest = rest_of_half_turns(x, &quadrant);
    return sine(rest, quadrant + 1) + 0;
}
gentype tanpi(gentype x) {
    intn quadrant;
    gentype rest = rest_of_half_turns(x, &quadrant);
    gentype on_axis = flipped(chosen(REAL(INFINITY), REAL(0), quadrant & 1), quadrant << 30);
    return flipped(is_zero(rest) ? on_axis : tangent(rest, quadrant), high_word(x));
}

// The inverses.

#define RIGHT (in_half_turns ? REAL(0.5) : REAL(M_PI_2))

static gentype in_units(gentype angle, int in_half_turns) { return in_half_turns ? angle * REAL(M_1_PI) : angle; }

// asin |x| up to a half, and from there on half of acos |x|.
static gentype small_arc(gentype x, int in_half_turns) {
    gentype size = fabs(x), z = size > 0.5f ? mad(size, REAL(-0.5), REAL(0.5)) : x * x, s = size > 0.5f ? sqrt(z) : size;
    return in_units(mad(s, z * asin_series(z), s), in_half_turns);
}
static gentype arcsine(gentype x, int in_half_turns) {
    gentype arc = small_arc(x, in_half_turns);
    return copysign(fabs(x) > 0.5f ? mad(arc, REAL(-2), RIGHT) : arc, x);
}
static gentype arccosine(gentype x, int in_half_turns) {
    gentype arc = small_arc(x, in_half_turns);
    return x > 0.5f ? 2 * arc : x < -0.5f ? 2 * (RIGHT - arc) : RIGHT - copysign(arc, x);
}

// For a slope from 0 to 1, which if `steep` is measured from the other axis.
static gentype acute_angle(gentype slope, igentype steep, int in_half_turns) {
    gentype z = slope * slope, arc = in_units(mad(slope, z * atan_series(z), slope), in_half_turns);
    return slope == 1 ? RIGHT * 0.5f : steep ? RIGHT - arc : arc;
}
static gentype arctangent(gentype x, int in_half_turns) {
    gentype size = fabs(x);
    return copysign(acute_angle(size > 1 ? ratio(REAL(1), size) : size, size > 1, in_half_turns), x);
}
// Dividing doubles loses denormals, going in and coming out.
static gentype slope_of(gentype less, gentype more) {
    if (!IS_DOUBLE)
        return less / more;
    gentype scale = more < 0x1p500 ? REAL(0x1p100) : REAL(0x1p-100);
    return less * scale * 0x1p60 / (more * scale) * 0x1p-60;
}
static gentype direction(gentype y, gentype x, int in_half_turns) {
    gentype rise = fabs(y), run = fabs(x);
    igentype steep = exceeds(rise, run);
    gentype less = steep ? run : rise, more = steep ? rise : run;
    gentype slope = is_zero(more) && less == less ? REAL(0) : less == more && !exceeds(more, less) ? REAL(1) : slope_of(less, more);
    gentype acute = acute_angle(slope, steep, in_half_turns);
    return copysign(signbit(x) ? 2 * RIGHT - acute : acute, y);
}

gentype asin(gentype x) { return arcsine(x, false); }
gentype asinpi(gentype x) { return arcsine(x, true); }
gentype acos(gentype x) { return arccosine(x, false); }
gentype acospi(gentype x) { return arccosine(x, true); }
gentype atan(gentype x) { return arctangent(x, false); }
gentype atanpi(gentype x) { return arctangent(x, true); }
gentype atan2(gentype y, gentype x) { return direction(y, x, false); }
gentype atan2pi(gentype y, gentype x) { return direction(y, x, true); }
