// Written by conf/fit_series.py.

// The bits of 2 / pi, after 64 zeros.
static __constant uint two_over_pi[40] = {
    0x00000000, 0x00000000, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041,
    0xfe5163ab, 0xdebbc561, 0xb7246e3a, 0x424dd2e0, 0x06492eea, 0x09d1921c, 0xfe1deb1c, 0xb129a73e,
    0xe88235f5, 0x2ebb4484, 0xe99c7026, 0xb45f7e41, 0x3991d639, 0x835339f4, 0x9c845f8b, 0xbdf9283b,
    0x1ff897ff, 0xde05980f, 0xef2f118b, 0x5a0a6d1f, 0x6d367ecf, 0x27cb09b7, 0x4f463f66, 0x9e5fea2d,
    0x7527bac7, 0xebe5f17b, 0x3d0739f7, 0x8a5292ea, 0x6bfb5fb1, 0x1f8d5d08, 0x56033046, 0xfc7b6bab,
};

#pragma gentype float

// (e^x - 1 - x) / x^2, for x from -0.3475 to 0.348.
static gentype exp_series(gentype x) {
    gentype sum = horner(x, 1.39289177e-03f, 8.36337809e-03f, 4.16665306e-02f, 1.66665758e-01f);
    return horner(x, sum, 5.00000000e-01f);
}

// (2 atanh(s) - 2s - 2s^3 / 3) / s^5, where x = s^2, for x from 0 to 0.0295.
static gentype log_series(gentype x) {
    return horner(x, 2.30499643e-01f, 2.85621980e-01f, 4.00000151e-01f);
}

// (sinh(s) - s) / s^3, where x = s^2, for x from 0 to 1.
static gentype sinh_series(gentype x) {
    return horner(x, 2.80628026e-06f, 1.98381020e-04f, 8.33333968e-03f, 1.66666666e-01f);
}

// (sin(s) - s) / s^3, where x = s^2, for x from 0 to 0.618.
static gentype sin_series(gentype x) {
    return horner(x, -1.95874216e-04f, 8.33274610e-03f, -1.66666647e-01f);
}

// (cos(s) - 1) / s^2, where x = s^2, for x from 0 to 0.618.
static gentype cos_series(gentype x) {
    return horner(x, 2.44631627e-05f, -1.38875843e-03f, 4.16666506e-02f, -5.00000000e-01f);
}

// (tan(s) - s) / s^3, where x = s^2, for x from 0 to 0.618.
static gentype tan_series(gentype x) {
    gentype sum = horner(x, 3.85090632e-03f, 1.17222086e-03f, 9.97035527e-03f, 2.16187846e-02f);
    return horner(x, sum, 5.39947626e-02f, 1.33332296e-01f, 3.33333340e-01f);
}

// (asin(s) - s) / s^3, where x = s^2, for x from 0 to 0.25.
static gentype asin_series(gentype x) {
    gentype sum = horner(x, 3.36908472e-02f, 1.71492384e-02f, 3.11006627e-02f, 4.45994015e-02f);
    return horner(x, sum, 7.50009454e-02f, 1.66666663e-01f);
}

// (atan(s) - s) / s^3, where x = s^2, for x from 0 to 1.
static gentype atan_series(gentype x) {
    gentype sum = horner(x, -2.38699732e-03f, 1.35077714e-02f, -3.58715390e-02f, 6.25016944e-02f);
    sum = horner(x, sum, -8.65688043e-02f, 1.10337641e-01f, -1.42785687e-01f);
    return horner(x, sum, 1.99997393e-01f, -3.33333317e-01f);
}

// erf(s) / s, where x = s^2, for x from 0 to 1.
static gentype erf_series(gentype x) {
    gentype sum = horner(x, -5.64805987e-04f, 4.92176203e-03f, -2.67150542e-02f, 1.12803167e-01f);
    return horner(x, sum, -3.76123438e-01f, 1.12837913e+00f);
}

// erfc(s) e^(s^2) (1 + 2s), where x = (s - 3) / (s + 3), for x from -0.72 to 0.81.
static gentype erfc_series(gentype x) {
    gentype sum = horner(x, -6.55043447e-04f, 1.75962799e-03f, 2.48849556e-03f, -2.37139381e-02f);
    sum = horner(x, sum, 6.83108982e-02f, -1.19283784e-01f, 1.29645680e-01f);
    return horner(x, sum, -4.75616650e-02f, -1.35621149e-01f, 1.25300805e+00f);
}

// (1 / gamma(1 + x) - 1) / x, for x from -0.5 to 0.501.
static gentype gamma_series(gentype x) {
    gentype sum = horner(x, -1.10214965e-03f, 7.10775574e-03f, -9.63162805e-03f, -4.21801728e-02f);
    sum = horner(x, sum, 1.66539077e-01f, -4.20035176e-02f, -6.55878075e-01f);
    return horner(x, sum, 5.77215672e-01f);
}

// gamma(s) e^s / s^(s - 1/2), where x = 1 / s, for x from 0 to 0.096.
static gentype stirling_series(gentype x) {
    return horner(x, -6.78166403e-03f, 8.70628158e-03f, 2.08885645e-01f, 2.50662827e+00f);
}

#pragma gentype double

// (e^x - 1 - x) / x^2, for x from -0.3475 to 0.348.
static gentype exp_series(gentype x) {
    gentype sum = horner(x, 2.5105934530137913e-08, 2.762050495040952e-07, 2.7557255138046972e-06, 2.480152041727364e-05);
    sum = horner(x, sum, 0.00019841269873526116, 0.0013888888917781177, 0.008333333333327085);
    return horner(x, sum, 0.04166666666662299, 0.16666666666666669, 0.5000000000000001);
}

// (2 atanh(s) - 2s - 2s^3 / 3) / s^5, where x = s^2, for x from 0 to 0.0295.
static gentype log_series(gentype x) {
    gentype sum = horner(x, 0.12916088513173332, 0.1328575731452747, 0.15385580823628317, 0.18181808164729227);
    return horner(x, sum, 0.2222222227161022, 0.2857142857133739, 0.4000000000000003);
}

// (sinh(s) - s) / s^3, where x = s^2, for x from 0 to 1.
static gentype sinh_series(gentype x) {
    gentype sum = horner(x, 7.746178593018827e-13, 1.6057679623801638e-10, 2.5052117695907823e-08, 2.7557319191381816e-06);
    return horner(x, sum, 0.00019841269841324198, 0.008333333333333299, 0.16666666666666666);
}

// (sin(s) - s) / s^3, where x = s^2, for x from 0 to 0.618.
static gentype sin_series(gentype x) {
    gentype sum = horner(x, 1.5917867766896243e-10, -2.5051128211610636e-08, 2.7557316085102794e-06, -0.00019841269836724904);
    return horner(x, sum, 0.008333333333330925, -0.16666666666666666);
}

// (cos(s) - 1) / s^2, where x = s^2, for x from 0 to 0.618.
static gentype cos_series(gentype x) {
    gentype sum = horner(x, -1.1367807968631716e-11, 2.0875883500214737e-09, -2.755731554589523e-07, 2.480158729363454e-05);
    return horner(x, sum, -0.00138888888888807, 0.04166666666666664, -0.5);
}

// (tan(s) - s) / s^3, where x = s^2, for x from 0 to 0.618.
static gentype tan_series(gentype x) {
    gentype sum = horner(x, 8.52012651695929e-06, -1.8468216863701405e-05, 3.6799409136971445e-05, -1.1322049695514645e-05);
    sum = horner(x, sum, 5.5807070730360435e-05, 8.987843293214715e-05, 0.00024126275474583146);
    sum = horner(x, sum, 0.0005895668869442138, 0.0014559041902735999, 0.003592120817132629);
    sum = horner(x, sum, 0.008863236015367508, 0.021869488516558924, 0.05396825396866708);
    return horner(x, sum, 0.13333333333332992, 0.3333333333333333);
}

// (asin(s) - s) / s^3, where x = s^2, for x from 0 to 0.25.
static gentype asin_series(gentype x) {
    gentype sum = horner(x, 0.028757851367421566, -0.014851887071247204, 0.01740087944269402, 0.005457506718640358);
    sum = horner(x, sum, 0.01032281435018578, 0.011479177415184906, 0.013971212973552933);
    sum = horner(x, sum, 0.017352392720869973, 0.02237217294214989, 0.030381944138531247);
    return horner(x, sum, 0.04464285714635543, 0.07499999999998433, 0.16666666666666669);
}

// (atan(s) - s) / s^3, where x = s^2, for x from 0 to 1.
static gentype atan_series(gentype x) {
    gentype sum = horner(x, 1.806195461861215e-05, -0.00019996189377901382, 0.0010496035084968515, -0.0034958859739163094);
    sum = horner(x, sum, 0.008368931178450162, -0.015535152475414177, 0.023696731580048622);
    sum = horner(x, sum, -0.031277189066996385, 0.03749486812535247, -0.04260356632601652);
    sum = horner(x, sum, 0.04737749579527779, -0.052579733342841106, 0.05881506877793656);
    sum = horner(x, sum, -0.06666564699289104, 0.07692298971033217, -0.09090908590891934);
    sum = horner(x, sum, 0.11111111093490827, -0.14285714285384132, 0.1999999999999753);
    return horner(x, sum, -0.3333333333333333);
}

// erf(s) / s, where x = s^2, for x from 0 to 1.
static gentype erf_series(gentype x) {
    gentype sum = horner(x, -7.795898827002142e-10, 1.3720064546777686e-08, -1.6208483801871705e-07, 1.6447424703317362e-06);
    sum = horner(x, sum, -1.492473690741966e-05, 0.00012055294904839707, -0.0008548325975389692);
    sum = horner(x, sum, 0.0052239776071164225, -0.02686617064323777, 0.11283791670945006);
    return horner(x, sum, -0.37612638903183543, 1.1283791670955126);
}

// erfc(s) e^(s^2) (1 + 2s), where x = (s - 3) / (s + 3), for x from -0.72 to 0.81.
static gentype erfc_series(gentype x) {
    gentype sum = horner(x, 8.82285640174117e-09, 7.055792967358675e-08, -8.427729892469876e-08, -5.824867972588032e-07);
    sum = horner(x, sum, 3.025743015322282e-07, 3.4509661559310525e-06, -7.0061229874855e-07);
    sum = horner(x, sum, -2.0092149786276088e-05, 4.938438746590585e-06, 0.00012509722404912944);
    sum = horner(x, sum, -0.00010515730364001451, -0.0007798319268044585, 0.0018886900112329028);
    sum = horner(x, sum, 0.0025293917814273475, -0.02377051489054178, 0.06830802734595144);
    sum = horner(x, sum, -0.11927366341646752, 0.12964515870270724, -0.047562294353432184);
    return horner(x, sum, -0.13562110612458073, 1.2530080582697296);
}

// (1 / gamma(1 + x) - 1) / x, for x from -0.5 to 0.501.
static gentype gamma_series(gentype x) {
    gentype sum = horner(x, -2.0116566064221228e-07, 1.137844141286622e-06, -1.2520520436147416e-06, -2.013645373391945e-05);
    sum = horner(x, sum, 0.00012805055208446738, -0.0002152414058010598, -0.0011651676158986265);
    sum = horner(x, sum, 0.0072189432233598794, -0.009621971526847697, -0.04219773455457626);
    sum = horner(x, sum, 0.16653861138227452, -0.042002635034110364, -0.6558780715202538);
    return horner(x, sum, 0.5772156649015329);
}

// gamma(s) e^s / s^(s - 1/2), where x = 1 / s, for x from 0 to 0.096.
static gentype stirling_series(gentype x) {
    gentype sum = horner(x, 0.0007045543580936354, -0.0016274904863333105, 0.0001882786237258086, 0.0019645457184042235);
    sum = horner(x, sum, -0.00057517665750447, -0.006721090928975943, 0.008703570402255409);
    return horner(x, sum, 0.2088856895525682, 2.5066282746310007);
}
