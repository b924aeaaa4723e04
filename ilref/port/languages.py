"""The table for each language.

A spelling is found by the operation with the scalar types of its first argument and its result, or with the first
alone, or by itself. In it `{0}` is an argument, `{T}` the result's type and `{A}` the first argument's. What has no
spelling is one of C's operators.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ilref.errors import error
from ilref.port.terms import Type


@dataclass(frozen=True, eq=False)
class Language:
    name: str
    title: str
    scalars: Mapping[str, str]
    vectors: Mapping[str, str]  # What comes before the width in the name of a vector.
    suffixes: Mapping[str, str]  # Of literals.
    spellings: Mapping[str, str]
    vector_spellings: Mapping[str, str]  # Tried first for a vector.
    words: Mapping[str, str]  # Fragments that are not operations.
    reserved: frozenset[str]
    vector_operations: frozenset[str] | None = None  # If not all, the few that a port defines for itself.
    scalar_operations: frozenset[str] = frozenset()  # Those that it has for scalars only.
    swizzles: bool = True
    regroups: bool = False  # Four words can be taken as two doubles.
    overloads: bool = True  # Two functions may have one name.
    masks_shifts: bool = False
    converts_integers: bool = True  # In an assignment, between signed and unsigned.
    is_exact: bool = True  # It says how floats round, and keeps the sign of zero.

    def type_name(self, kind: Type) -> str:
        if kind.scalar not in self.scalars:
            raise error("not-portable", f"{self.title} has no {kind.bits}-bit integers")
        return self.scalars[kind.scalar] if kind.width == 1 else f"{self.vectors[kind.scalar]}{kind.width}"

    def spelling(self, op: str, argument: Type, result: Type) -> str | None:
        keys = f"{op} {argument.scalar} {result.scalar}", f"{op} {argument.scalar}", op
        tables = (self.vector_spellings, self.spellings) if result.width > 1 else (self.spellings,)
        return next((table[key] for table in tables for key in keys if key in table), None)

    def has_for_vectors(self, op: str) -> bool:
        return op not in self.scalar_operations if self.vector_operations is None else op in self.vector_operations


def _calls(names: str, pattern: str = "{}", key: str = "{}") -> dict[str, str]:
    """Each name is that of an operation, with `=function` if that differs, and `/count` if it has several arguments."""
    found = {}
    for entry in names.split():
        entry, _, count = entry.partition("/")
        op, _, function = entry.partition("=")
        arguments = ", ".join(f"{{{k}}}" for k in range(int(count or 1)))
        found[key.format(op)] = f"{pattern.format(function or op)}({arguments})"
    return found


_MATH = "sqrt floor ceil trunc fma/3 exp exp2 log log2 sin cos tan asin acos atan"
_C_MATH = f"{_MATH} round=rint abs=fabs rsqrt min=fmin/2 max=fmax/2"
_C_NAMES = {"bool": "bool", "f32": "float", "f64": "double", "i32": "int", "u32": "uint"}
_OPENCL_NAMES = _C_NAMES | {"i64": "long", "u64": "ulong", "u8": "uchar", "u16": "ushort", "i8": "char", "i16": "short"}
_SATURATING = [f"convert {source} {result}" for source in ("f32", "f64") for result in ("i32", "u32")]
_SAME_SIZE = [f"bits {a}{bits} {b}{bits}" for bits in (32, 64) for a, b in ("iu", "ui")]
_COMMON_WORDS = f"""
    auto break case char const continue default do double else enum extern float for goto if inline int long register
    restrict return short signed sizeof static struct switch typedef union unsigned void volatile while bool true false
    half uint ulong uchar ushort main min max abs fabs fmin fmax rint rsqrt clamp dot select asm class template this new
    delete namespace using public private protected operator friend virtual try catch throw typename not and or xor
    NAN INFINITY NULL {_MATH.replace("/3", "")}
"""

OPENCL = Language(
    name="opencl",
    title="OpenCL C",
    scalars=_OPENCL_NAMES,
    vectors=_OPENCL_NAMES | {"bool": "int"},
    suffixes={"f32": "f", "u32": "u", "i64": "L", "u64": "UL"},
    spellings={
        **_calls(_C_MATH, key="{} f32"),
        **_calls(_C_MATH, key="{} f64"),
        **_calls("min/2 max/2 mulh=mul_hi/2 popcount clz abs dot/2 rotate/2"),
        **dict.fromkeys(_SATURATING, "convert_{T}_sat({0})"),
        **dict.fromkeys(_SAME_SIZE, "({T}){0}"),
        "saturate": "clamp({0}, 0.0f, 1.0f)",
        "saturate f64": "clamp({0}, 0.0, 1.0)",
        "convert": "({T}){0}",
        "bits": "as_{T}({0})",
        "low": "as_uint2({0}).x",
        "high": "as_uint2({0}).y",
        "join": "as_{T}({0})",
        "vector": "({T})({0})",
    },
    vector_spellings={
        **dict.fromkeys(_SATURATING, "convert_{T}_sat({0})"),
        "convert": "convert_{T}({0})",
        "bits": "as_{T}({0})",
    },
    words={
        "kernel": "__kernel void",
        "function": "",
        "global": "__global ",
        "local": "__local ",
        "constant": "__constant ",
        "local array": "__local ",
        "constant array": "__constant ",
        "output": "{T} *{0}",
        "output use": "*{0}",
        "output argument": "&{0}",
        "barrier": "barrier({0})",
        "fence": "mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)",
        "discard": "return",
        "infinity": "INFINITY",
        "unroll": "#pragma unroll {0}",
        "local_id": "get_local_id({0})",
        "group_id": "get_group_id({0})",
        "global_id": "get_global_id({0})",
        "group_size": "get_local_size({0})",
        "group_count": "get_num_groups({0})",
        "global_size": "get_global_size({0})",
        "dimensions": "get_work_dim()",
        **_calls("add/2 sub/2 min/2 max/2 and/2 or/2 xor/2 xchg/2 cmpxchg/3", "atomic_{}", "atomic {}"),
    },
    reserved=frozenset(
        f"""{_COMMON_WORDS} kernel global local constant generic read_only write_only read_write pipe uniform barrier
        mem_fence mul_hi popcount clz rotate size_t sampler_t complex imaginary quad""".split()
    ),
    regroups=True,
    overloads=False,
    masks_shifts=True,
)

CUDA = Language(
    name="cuda",
    title="CUDA",
    scalars=_C_NAMES
    | {"u32": "unsigned", "i64": "long long", "u64": "unsigned long long", "i8": "signed char", "i16": "short"}
    | {"u8": "unsigned char", "u16": "unsigned short"},
    vectors=_OPENCL_NAMES | {"i64": "longlong", "u64": "ulonglong"},
    suffixes={"f32": "f", "u32": "u", "i64": "LL", "u64": "ULL"},
    spellings={
        **_calls(_C_MATH, "{}f", "{} f32"),
        **_calls(_C_MATH, key="{} f64"),
        **_calls("min/2 max/2 mulh=__umulhi/2"),
        **dict.fromkeys(_SAME_SIZE, "({T}){0}"),
        "abs i32": "(unsigned)llabs({0})",  # `abs` is undefined for the lowest int.
        "mulh i32": "__mulhi({0}, {1})",
        "popcount": "(unsigned)__popc({0})",
        "clz": "(unsigned)__clz({0})",
        "saturate f32": "__saturatef({0})",
        "saturate f64": "fmin(fmax({0}, 0.0), 1.0)",
        "convert": "({T}){0}",
        "convert f32 i32": "__float2int_rz({0})",
        "convert f32 u32": "__float2uint_rz({0})",
        "convert f64 i32": "__double2int_rz({0})",
        "convert f64 u32": "__double2uint_rz({0})",
        "bits f32 u32": "__float_as_uint({0})",
        "bits f32 i32": "__float_as_int({0})",
        "bits u32 f32": "__uint_as_float({0})",
        "bits i32 f32": "__int_as_float({0})",
        "bits f64": "({T})__double_as_longlong({0})",
        "bits u64 f64": "__longlong_as_double({0})",
        "bits i64 f64": "__longlong_as_double({0})",
        "low f64": "(unsigned)__double2loint({0})",
        "high f64": "(unsigned)__double2hiint({0})",
        "low": "(unsigned){0}",
        "high": "(unsigned)({0} >> 32)",
        "pack u32 f64": "__hiloint2double({1}, {0})",
        "pack": "({T})((unsigned long long){1} << 32 | {0})",
        "vector": "make_{T}({0})",
    },
    vector_spellings={},
    words={
        "kernel": 'extern "C" __global__ void',
        "function": "__device__ inline ",
        "global": "",
        "local": "",
        "constant": "const ",
        "local array": "__shared__ ",
        "constant array": "__device__ const ",
        "output": "{T} &{0}",
        "output use": "{0}",
        "output argument": "{0}",
        "barrier": "__syncthreads()",
        "fence": "__threadfence()",
        "discard": "return",
        "local_id": "threadIdx.{1}",
        "group_id": "blockIdx.{1}",
        "global_id": "blockIdx.{1} * blockDim.{1} + threadIdx.{1}",
        "group_size": "blockDim.{1}",
        "group_count": "gridDim.{1}",
        "global_size": "gridDim.{1} * blockDim.{1}",
        "dimensions": "(gridDim.z * blockDim.z > 1 ? 3 : gridDim.y * blockDim.y > 1 ? 2 : 1)",
        **_calls(
            "add=Add/2 sub=Sub/2 min=Min/2 max=Max/2 and=And/2 or=Or/2 xor=Xor/2 xchg=Exch/2 cmpxchg=CAS/3 "
            "inc=Inc/2 dec=Dec/2",
            "atomic{}",
            "atomic {}",
        ),
    },
    reserved=frozenset(
        f"""{_COMMON_WORDS} threadIdx blockIdx blockDim gridDim warpSize size_t dim3 explicit export mutable nullptr
        constexpr decltype compl bitand bitor typeid""".split()
    ),
    vector_operations=frozenset({"add", "sub", "mul", "div", "neg", "and", "or", "xor", "shl", "shr", "call"}),
    swizzles=False,
)

_GLSL_MATH = f"{_MATH} round=roundEven abs rsqrt=inversesqrt min/2 max/2 dot/2 fract clamp/3 length"
GLSL = Language(
    name="glsl",
    title="GLSL",
    scalars=_C_NAMES | {"i64": "int64_t", "u64": "uint64_t"},
    vectors={
        "bool": "bvec",
        "f32": "vec",
        "f64": "dvec",
        "i32": "ivec",
        "u32": "uvec",
        "i64": "i64vec",
        "u64": "u64vec",
    },
    suffixes={"f64": "LF", "u32": "u", "i64": "L", "u64": "UL"},
    spellings={
        **_calls(_GLSL_MATH),
        **dict.fromkeys(_SAME_SIZE, "{T}({0})"),
        "abs i32": "{T}(abs({0}))",
        "mulh u32": "uint(uint64_t({0}) * uint64_t({1}) >> 32)",
        "mulh i32": "int(int64_t({0}) * int64_t({1}) >> 32)",
        "popcount": "uint(bitCount({0}))",
        "clz": "uint(31 - findMSB({0}))",
        "saturate": "clamp({0}, 0.0, 1.0)",
        "convert": "{T}({0})",
        "bits f32 u32": "floatBitsToUint({0})",
        "bits f32 i32": "floatBitsToInt({0})",
        "bits u32 f32": "uintBitsToFloat({0})",
        "bits i32 f32": "intBitsToFloat({0})",
        "bits f64 u64": "doubleBitsToUint64({0})",
        "bits f64 i64": "doubleBitsToInt64({0})",
        "bits u64 f64": "uint64BitsToDouble({0})",
        "bits i64 f64": "int64BitsToDouble({0})",
        "low f64": "unpackDouble2x32({0}).x",
        "high f64": "unpackDouble2x32({0}).y",
        "low": "uint({0})",
        "high": "uint({0} >> 32)",
        "join u32 f64": "packDouble2x32({0})",
        "join": "{T}(packUint2x32({0}))",
        "vector": "{T}({0})",
    },
    vector_spellings={
        **_calls("eq=equal/2 ne=notEqual/2 lt=lessThan/2 le=lessThanEqual/2 gt=greaterThan/2 ge=greaterThanEqual/2"),
        "not": "not({0})",
        "select": "mix({2}, {1}, {0})",
    },
    words={
        "function": "",
        "local array": "shared ",
        "constant array": "const ",
        "output": "out {T} {0}",
        "output use": "{0}",
        "output argument": "{0}",
        "barrier": "barrier()",
        "fence": "memoryBarrier()",
        "discard": "discard",
        "local_id": "gl_LocalInvocationID.{1}",
        "group_id": "gl_WorkGroupID.{1}",
        "global_id": "gl_GlobalInvocationID.{1}",
        "group_size": "gl_WorkGroupSize.{1}",
        "group_count": "gl_NumWorkGroups.{1}",
        "global_size": "gl_NumWorkGroups.{1} * gl_WorkGroupSize.{1}",
        **_calls(
            "add=Add/2 min=Min/2 max=Max/2 and=And/2 or=Or/2 xor=Xor/2 xchg=Exchange/2 cmpxchg=CompSwap/3",
            "atomic{}",
            "atomic {}",
        ),
        "atomic sub": "atomicAdd({0}, -{1})",
    },
    reserved=frozenset(
        f"""{_COMMON_WORDS} attribute uniform varying buffer shared coherent readonly writeonly layout centroid flat
        smooth noperspective patch sample subroutine in out inout invariant precise discard lowp mediump highp precision
        common partition active resource noinline external interface fixed superp input output filter cast mix fract
        texture textureLod textureGrad texelFetch textureSize textureGather imageLoad imageStore imageSize barrier equal
        notEqual lessThan lessThanEqual greaterThan greaterThanEqual roundEven inversesqrt bitCount findMSB dFdx dFdy
        packed length""".split()
    ),
    scalar_operations=frozenset({"both", "either", "mulh", "popcount", "clz"}),
    converts_integers=False,
    is_exact=False,
)

LANGUAGES = {language.name: language for language in (OPENCL, CUDA, GLSL)}
