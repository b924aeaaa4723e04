// What the generated kernels call. A float is always passed as its bits, so that no move can change it.
// The generator defines GROUP, WORDS and `extent`, and PTX, DOUBLES and DIVIDES where they hold.

#pragma OPENCL FP_CONTRACT OFF
#ifdef DOUBLES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#define INLINE static inline __attribute__((always_inline))
#define F as_float
#define SIGN 0x80000000u
#define ONE 0x3F800000u

typedef struct { uint at[WORDS]; } Words;
typedef uchar __attribute__((may_alias)) Unit1;
typedef ushort __attribute__((may_alias)) Unit2;
typedef uint __attribute__((may_alias)) Unit4;
typedef uchar2 __attribute__((may_alias)) Unit1x2;
typedef uchar4 __attribute__((may_alias)) Unit1x4;
typedef ushort2 __attribute__((may_alias)) Unit2x2;
typedef ushort4 __attribute__((may_alias)) Unit2x4;
typedef uint2 __attribute__((may_alias)) Unit4x2;
typedef uint4 __attribute__((may_alias)) Unit4x4;

// Keeps the lowest work-item with its first value. That takes 63 bits, and not every device has such wide atomics,
// so each bit of the value is paired with the work-item in a word of its own.
__attribute__((noinline)) void note(volatile global uint *report, uint place, uint item, uint value) {
    volatile global uint *entry = report + 1 + 33 * place;
    if (item < entry[0] && item < atomic_min(entry, item)) {
        report[0] = 0;
#pragma unroll 1
        for (uint k = 0; k < 32; k++) atomic_min(entry + 1 + k, item << 1 | (value >> k & 1));
    }
}

// How many indices leave room for a unit that starts `reach` bytes further on.
INLINE extent indices(extent bytes, extent stride, extent reach) {
    return (max(bytes, reach) - reach + stride - 1) / stride;
}

// Floats. An argument has been flushed already, unless the instruction does that itself.

#ifdef PTX
#define UNARY(name, text) \
    INLINE uint name(uint a) { float r; asm(text " %0, %1;" : "=f"(r) : "f"(F(a))); return as_uint(r); }
#define BINARY(name, text) \
    INLINE uint name(uint a, uint b) { \
        float r; asm(text " %0, %1, %2;" : "=f"(r) : "f"(F(a)), "f"(F(b))); return as_uint(r); \
    }
BINARY(op_fadd, "add.rn.ftz.f32")
BINARY(op_fsub, "sub.rn.ftz.f32")
BINARY(op_fmul, "mul.rn.ftz.f32")
BINARY(op_fdiv, "div.rn.ftz.f32")
UNARY(rough_reciprocal, "rcp.approx.ftz.f32")
UNARY(rough_inverse_root, "rsqrt.approx.ftz.f32")
INLINE uint op_ffma(uint a, uint b, uint c) {
    float r;
    asm("fma.rn.ftz.f32 %0, %1, %2, %3;" : "=f"(r) : "f"(F(a)), "f"(F(b)), "f"(F(c)));
    return as_uint(r);
}
INLINE uint negated(uint a) { return as_uint(-F(a)); }
INLINE uint flushed(uint a) { return op_fadd(a, SIGN); }
// These round as `div.rn` and `sqrt.rn` do. Those branch for rare arguments, which keeps several from overlapping.
INLINE uint op_reciprocal(uint a) {
    uint rough = rough_reciprocal(a), miss = op_ffma(negated(a), rough, ONE);
    return op_ffma(rough, as_uint(fmin(F(miss), 1.0f)), rough);  // For 0 and infinity, the miss is NaN.
}
INLINE uint op_fsqrt(uint a) {
    bool is_tiny = a < as_uint(0x1p-100f);  // The miss would be denormal.
    uint x = op_fmul(a, is_tiny ? as_uint(0x1p64f) : ONE), inverse = rough_inverse_root(x);
    uint rough = op_fmul(x, inverse), miss = op_ffma(negated(rough), rough, x);
    uint root = op_ffma(miss, op_fmul(inverse, as_uint(0.5f)), rough);
    return F(x) == 0 || F(x) == INFINITY ? x : op_fmul(root, is_tiny ? as_uint(0x1p-32f) : ONE);
}
INLINE uint op_f32_to_i32(uint a) { uint r; asm("cvt.rzi.s32.f32 %0, %1;" : "=r"(r) : "f"(F(a))); return r; }
INLINE uint op_f32_to_u32(uint a) { uint r; asm("cvt.rzi.u32.f32 %0, %1;" : "=r"(r) : "f"(F(a))); return r; }
#endif

// A result is judged after rounding to 24 bits, which a tiny one has only when it is scaled up by 2^32.
#define JUDGED(result, scaled) \
    float r = result; \
    return fabs(r) <= FLT_MIN ? (as_uint(r) & SIGN) | (fabs(scaled) == 0x1p-94f ? 0x00800000u : 0u) : as_uint(r)

#ifndef PTX
#if defined(DIVIDES) || !defined(DOUBLES)
#define QUOTIENT(a, b) ((a) / (b))
#define ROOT(a) sqrt(a)
#else
// A double has over twice the bits, so rounding twice is harmless. Compilers know that, and would use floats again.
INLINE double widened(float a) { volatile double wide = a; return wide; }
#define QUOTIENT(a, b) (float)(widened(a) / widened(b))
#define ROOT(a) (float)sqrt(widened(a))
#endif
INLINE uint flushed(uint a) { return a & 0x7F800000u ? a : a & SIGN; }
INLINE uint op_fadd(uint a, uint b) { return flushed(as_uint(F(a) + F(b))); }
INLINE uint op_fsub(uint a, uint b) { return flushed(as_uint(F(a) - F(b))); }
INLINE uint op_fmul(uint a, uint b) { JUDGED(F(a) * F(b), F(a) * 0x1p32f * F(b)); }
INLINE uint op_fdiv(uint a, uint b) { JUDGED(QUOTIENT(F(a), F(b)), QUOTIENT(F(a) * 0x1p32f, F(b))); }
INLINE uint op_fsqrt(uint a) { return as_uint(ROOT(F(a))); }
INLINE uint op_ffma(uint a, uint b, uint c) {
    bool swaps = fabs(F(b)) < fabs(F(a));
    JUDGED(fma(F(a), F(b), F(c)), fma(F(swaps ? b : a) * 0x1p32f, F(swaps ? a : b), F(c) * 0x1p32f));
}
INLINE uint op_f32_to_i32(uint a) {
    return fabs(F(a)) < 0x1p31f ? (uint)(int)F(a) : F(a) > 0 ? SIGN - 1 : F(a) < 0 ? SIGN : 0;
}
INLINE uint op_f32_to_u32(uint a) { return F(a) >= 0x1p32f ? ~0u : F(a) > 0 ? (uint)F(a) : 0; }
#endif

INLINE uint op_ffloor(uint a) { return as_uint(floor(F(a))); }
INLINE uint op_fceil(uint a) { return as_uint(ceil(F(a))); }
INLINE uint op_ftrunc(uint a) { return as_uint(trunc(F(a))); }
INLINE uint op_fround(uint a) { return as_uint(rint(F(a))); }
INLINE bool op_feq(uint a, uint b) { return F(a) == F(b); }
INLINE bool op_fne(uint a, uint b) { return F(a) != F(b); }
INLINE bool op_flt(uint a, uint b) { return F(a) < F(b); }
INLINE bool op_fle(uint a, uint b) { return F(a) <= F(b); }
INLINE uint op_i32_to_f32(uint a) { return as_uint((float)(int)a); }
INLINE uint op_u32_to_f32(uint a) { return as_uint((float)a); }

#ifdef DOUBLES
#ifdef PTX
#define DOUBLE(name, text, symbol) \
    INLINE double name(double a, double b) { double r; asm(text " %0, %1, %2;" : "=d"(r) : "d"(a), "d"(b)); return r; }
#else
#define DOUBLE(name, text, symbol) INLINE double name(double a, double b) { return a symbol b; }
#endif
DOUBLE(op_dadd, "add.rn.f64", +)
DOUBLE(op_dsub, "sub.rn.f64", -)
DOUBLE(op_dmul, "mul.rn.f64", *)
DOUBLE(op_ddiv, "div.rn.f64", /)
#define op_dfma fma
#define op_dsqrt sqrt
#define op_dfloor floor
#define op_dceil ceil
#define op_dtrunc trunc
#define op_dround rint
INLINE double op_dneg(double a) { return as_double(as_ulong(a) ^ (ulong)SIGN << 32); }
INLINE double op_dabs(double a) { return as_double(as_ulong(a) << 1 >> 1); }
INLINE double op_dcopysign(double a, double b) { return as_double(as_ulong(a) << 1 >> 1 | as_ulong(b) >> 63 << 63); }
INLINE bool op_deq(double a, double b) { return a == b; }
INLINE bool op_dne(double a, double b) { return a != b; }
INLINE bool op_dlt(double a, double b) { return a < b; }
INLINE bool op_dle(double a, double b) { return a <= b; }
INLINE uint op_low(double a) { return (uint)as_ulong(a); }
INLINE uint op_high(double a) { return (uint)(as_ulong(a) >> 32); }
INLINE double op_pack(uint low, uint high) { return as_double((ulong)high << 32 | low); }
INLINE double op_dselect(bool which, double a, double b) { return which ? a : b; }
INLINE double op_i32_to_f64(uint a) { return (double)(int)a; }
INLINE double op_u32_to_f64(uint a) { return (double)a; }
INLINE double op_f32_to_f64(uint a) { return (double)F(a); }
INLINE uint op_f64_to_f32(double a) { JUDGED((float)a, (float)(a * 0x1p32)); }
INLINE uint op_f64_to_i32(double a) { return fabs(a) < 0x1p31 ? (uint)(int)a : a > 0 ? SIGN - 1 : a < 0 ? SIGN : 0; }
INLINE uint op_f64_to_u32(double a) { return a >= 0x1p32 ? ~0u : a > 0 ? (uint)a : 0; }
#endif

// Where a group meets. `exchange` has a word for each work-item, or four if it takes turns.

#define WAIT() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
// Knowing its range, a compiler drops many checks of bounds.
#define ME ((uint)get_local_id(0) % GROUP)
// Unless it is volatile, PoCL 7 may load it again after a barrier, to save keeping it.
#define RECEIVED(k) ((volatile local uint *)exchange)[k]

INLINE bool hidden(bool truth) { volatile uint kept = truth; return kept; }

INLINE bool in_any(local uint *exchange, uint active) {
    uint found;
#ifdef PTX
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; bar.red.or.pred p, 0, p; selp.u32 %0, 1, 0, p; }"
                 : "=r"(found) : "r"(active) : "memory");
#else
    if (ME == 0) exchange[0] = 0;
    WAIT();
    if (active) exchange[0] = 1;
    WAIT();
    found = RECEIVED(0);
    WAIT();
#endif
    return found != 0;
}

INLINE uint from_neighbour(local uint *exchange, uint value, uint flip) {
    exchange[ME] = value;
    WAIT();
    value = RECEIVED(min(ME ^ flip, GROUP - 1u));
    WAIT();
    return value;
}

// Atomics. `update` is a place in ATOMIC_UPDATES, and always a constant.

INLINE uint updated(uint update, uint old, uint a, uint b) {
    switch (update) {
    case UPDATE_add: return old + a;
    case UPDATE_sub: return old - a;
    case UPDATE_rsub: return a - old;
    case UPDATE_min: return min((int)old, (int)a);
    case UPDATE_max: return max((int)old, (int)a);
    case UPDATE_umin: return min(old, a);
    case UPDATE_umax: return max(old, a);
    case UPDATE_and: return old & a;
    case UPDATE_or: return old | a;
    case UPDATE_xor: return old ^ a;
    case UPDATE_xchg: return a;
    case UPDATE_cmpxchg: return old == a ? b : old;
    case UPDATE_inc: return old >= a ? 0 : old + 1;
    case UPDATE_dec: return old == 0 || old > a ? a : old - 1;
    default: return (old & ~a) | b;
    }
}

INLINE uint update_private(uint update, private uchar *at, uint a, uint b) {
    uint old = *(private Unit4 *)at;
    *(private Unit4 *)at = updated(update, old, a, b);
    return old;
}

#define ATOMICS(space) \
    INLINE uint update_##space(uint update, space uchar *at, uint a, uint b) { \
        volatile space uint *word = (volatile space uint *)at; \
        switch (update) { \
        case UPDATE_add: return atomic_add(word, a); \
        case UPDATE_sub: return atomic_sub(word, a); \
        case UPDATE_min: return atomic_min((volatile space int *)at, (int)a); \
        case UPDATE_max: return atomic_max((volatile space int *)at, (int)a); \
        case UPDATE_umin: return atomic_min(word, a); \
        case UPDATE_umax: return atomic_max(word, a); \
        case UPDATE_and: return atomic_and(word, a); \
        case UPDATE_or: return atomic_or(word, a); \
        case UPDATE_xor: return atomic_xor(word, a); \
        case UPDATE_xchg: return atomic_xchg(word, a); \
        case UPDATE_cmpxchg: return atomic_cmpxchg(word, a, b); \
        } \
        uint old, seen = *word; \
        do old = seen; while ((seen = atomic_cmpxchg(word, old, updated(update, old, a, b))) != old); \
        return old; \
    } \
    INLINE uint in_turn_##space( \
        local uint *exchange, uint update, space uchar *start, uint word, uint a, uint b, bool acts) { \
        vstore4((uint4)(acts, word, a, b), ME, exchange); \
        WAIT(); \
        for (uint k = 0; k < (ME == 0 ? GROUP : 0); k++) { \
            uint4 turn = vload4(k, exchange); \
            if (turn.x) exchange[4 * k] = update_##space(update, start + (size_t)turn.y * 4, turn.z, turn.w); \
        } \
        WAIT(); \
        uint old = RECEIVED(4 * ME); \
        WAIT(); \
        return old; \
    }
ATOMICS(global)
ATOMICS(local)
