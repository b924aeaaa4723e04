// AMD's extension cl_amd_media_ops, and the bit fields of cl_amd_media_ops2. Each is one instruction.

#pragma gentype uint
gentype amd_bitalign(gentype high, gentype low, gentype bits) { return __il("bitalign", high, low, bits); }
gentype amd_bytealign(gentype high, gentype low, gentype bytes) { return __il("bytealign", high, low, bytes); }
gentype amd_lerp(gentype a, gentype b, gentype upwards) { return __il("u4lerp", a, b, upwards); }
gentype amd_sad(gentype a, gentype b, gentype total) { return __il("sad", a, b, total); }
gentype amd_sadhi(gentype a, gentype b, gentype total) { return __il("sadhi", a, b, total); }
gentype amd_bfm(gentype width, gentype offset) { return __il("bfm", width, offset); }
floatn amd_unpack0(gentype x) { return as_floatn(__il("unpack0", x)); }
floatn amd_unpack1(gentype x) { return as_floatn(__il("unpack1", x)); }
floatn amd_unpack2(gentype x) { return as_floatn(__il("unpack2", x)); }
floatn amd_unpack3(gentype x) { return as_floatn(__il("unpack3", x)); }

#pragma gentype int uint
gentype amd_bfe(gentype x, uintn offset, uintn width) {
    if (IS_SIGNED(sgentype))
        return (gentype)__il("ibit_extract", width, offset, (uintn)x);
    return (gentype)__il("ubit_extract", width, offset, (uintn)x);
}

#pragma scalar
uint amd_pack(float4 v) { return as_uint(__il("f_2_u4", v).x); }
uint amd_sad4(uint4 a, uint4 b, uint total) { return __il("sad4", a, b, (uint4)total).x; }
