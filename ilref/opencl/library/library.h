// Macros for every file of the library. Users do not see them.
#define IS_FLOAT(type) ((type)0.5f != 0)
#define IS_SIGNED(type) ((type)-1 < 0)
#define BITS(type) (8 * (int)sizeof(type))
#define LARGEST(type) ((type)(ULONG_MAX >> (64 - BITS(type) + IS_SIGNED(type))))
#define SMALLEST(type) ((type)~LARGEST(type))
#define IS_DOUBLE (sizeof(sgentype) == 8)

// What a comparison gives: an int for scalars, and masks for vectors.
#define TRUTH __typeof__((gentype)0 == (gentype)0)

// The values of ROUNDING.
#define DEFAULT_ROUNDING 0
#define TO_EVEN 1
#define TO_ZERO 2
#define UPWARDS 3
#define DOWNWARDS 4

// For definitions that serve both float and double.
#define REAL(number) ((gentype)(sgentype)(number))
#define EITHER(for_float, for_double) REAL(IS_DOUBLE ? for_double : for_float)
#define NOT_A_NUMBER as_gentype((igentype)(IS_DOUBLE ? 0x7ff8000000000000 : 0x7fc00000))
#define BIAS (IS_DOUBLE ? 1023 : 127)
#define EXPONENT_SHIFT (IS_DOUBLE ? 20 : 23)
#define POWER_OF_TWO(k) as_gentype((igentype)((k) + BIAS << EXPONENT_SHIFT) << BITS(sgentype) - 32)
// The first part is short, so that its product with an exponent is exact.
#define LN2_HIGH EITHER(0x1.62e4p-1, 0x1.62e42fefa4p-1)
#define LN2_LOW EITHER(0x1.7f7d1cp-20, -0x1.8432a1b0e2634p-43)
#define PI_LOW EITHER(-0x1.777a5cp-24, 0x1.1a62633145c07p-53)
