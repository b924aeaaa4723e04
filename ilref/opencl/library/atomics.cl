// Atomics: section 6.11.11 of OpenCL 1.1. The `atom_` names of the extensions lead here too.

#pragma scalar int uint
gentype atomic_add(volatile gentype *p, gentype x) { return __atomic("add", p, x); }
gentype atomic_sub(volatile gentype *p, gentype x) { return __atomic("sub", p, x); }
gentype atomic_inc(volatile gentype *p) { return __atomic("add", p, 1); }
gentype atomic_dec(volatile gentype *p) { return __atomic("sub", p, 1); }
gentype atomic_and(volatile gentype *p, gentype x) { return __atomic("and", p, x); }
gentype atomic_or(volatile gentype *p, gentype x) { return __atomic("or", p, x); }
gentype atomic_xor(volatile gentype *p, gentype x) { return __atomic("xor", p, x); }
gentype atomic_cmpxchg(volatile gentype *p, gentype expected, gentype x) { return __atomic("cmp_xchg", p, expected, x); }
gentype atomic_min(volatile gentype *p, gentype x) { return IS_SIGNED(gentype) ? __atomic("min", p, x) : __atomic("umin", p, x); }
gentype atomic_max(volatile gentype *p, gentype x) { return IS_SIGNED(gentype) ? __atomic("max", p, x) : __atomic("umax", p, x); }

#pragma scalar int uint float
gentype atomic_xchg(volatile gentype *p, gentype x) { return __atomic("xchg", p, x); }
