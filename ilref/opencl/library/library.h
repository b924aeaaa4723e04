// Macros for every file of the library. Users do not see them.
#define IS_FLOAT(type) ((type)0.5f != 0)
#define IS_SIGNED(type) ((type)-1 < 0)
#define BITS(type) (8 * (int)sizeof(type))
#define LARGEST(type) ((type)(ULONG_MAX >> (64 - BITS(type) + IS_SIGNED(type))))
#define SMALLEST(type) ((type)~LARGEST(type))
#define IS_DOUBLE (sizeof(sgentype) == 8)

// The values of ROUNDING.
#define DEFAULT_ROUNDING 0
#define TO_EVEN 1
#define TO_ZERO 2
#define UPWARDS 3
#define DOWNWARDS 4
