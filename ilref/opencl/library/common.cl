// Common and geometric functions: sections 6.11.4 and 6.11.5 of OpenCL 1.1.

#pragma gentype floats
gentype max(gentype x, gentype y) { return fmax(x, y); }
gentype min(gentype x, gentype y) { return fmin(x, y); }
gentype clamp(gentype x, gentype low, gentype high) { return fmin(fmax(x, low), high); }
gentype degrees(gentype angle) { return angle * (sgentype)(180 / M_PI); }
gentype radians(gentype angle) { return angle * (sgentype)(M_PI / 180); }
gentype mix(gentype x, gentype y, gentype share) { return x + (y - x) * share; }
gentype step(gentype edge, gentype x) { return x < edge ? (gentype)0 : (gentype)1; }
gentype smoothstep(gentype low, gentype high, gentype x) {
    gentype t = clamp((x - low) / (high - low), (gentype)0, (gentype)1);
    return t * t * (3 - 2 * t);
}
gentype sign(gentype x) { return x > 0 ? (gentype)1 : x < 0 ? (gentype)-1 : x == 0 ? x : (gentype)0; }

sgentype dot(gentype a, gentype b) {
    if (WIDTH == 1)
        return a * b;
    gentype products = a * b;
    sgentype sum = products.x;
    #pragma unroll
    for (int k = 1; k < WIDTH; k++)
        sum += products[k];
    return sum;
}

// A power of two that keeps the sum of the squares from overflowing or vanishing.
static sgentype safe_scale(gentype p) {
    sgentype squared = dot(p, p), up = IS_DOUBLE ? (sgentype)0x1p600 : (sgentype)0x1p90;
    sgentype down = IS_DOUBLE ? (sgentype)0x1p-600 : (sgentype)0x1p-90;
    return squared < (IS_DOUBLE ? (sgentype)0x1p-900 : (sgentype)0x1p-90) ? up : squared == INFINITY ? down : 1;
}
sgentype length(gentype p) {
    sgentype scale = safe_scale(p);
    sgentype inverse = as_sgentype(2 * as_sigentype((sgentype)1) - as_sigentype(scale));
    return sqrt(dot(p * scale, p * scale)) * inverse;
}
sgentype distance(gentype a, gentype b) { return length(a - b); }
gentype normalize(gentype p) {
    gentype scaled = p * safe_scale(p);
    if (dot(scaled, scaled) == INFINITY)
        scaled = copysign(fabs(p) == INFINITY ? (gentype)1 : (gentype)0, p);
    sgentype squared = dot(scaled, scaled);
    return squared == 0 ? p : scaled * rsqrt(squared);
}

#pragma gentype float
float fast_length(gentype p) { return sqrt(dot(p, p)); }
float fast_distance(gentype a, gentype b) { return fast_length(a - b); }
gentype fast_normalize(gentype p) {
    float squared = dot(p, p);
    return squared == 0 ? p : p * rsqrt(squared);
}

#pragma scalar
float3 cross(float3 a, float3 b) { return a.yzx * b.zxy - a.zxy * b.yzx; }
float4 cross(float4 a, float4 b) { return (float4)(cross(a.xyz, b.xyz), 0); }
double3 cross(double3 a, double3 b) { return a.yzx * b.zxy - a.zxy * b.yzx; }
double4 cross(double4 a, double4 b) { return (double4)(cross(a.xyz, b.xyz), 0); }
