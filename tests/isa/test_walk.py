import ilref

LISTING = """; uniform mat4 view = cb2[16]
00 ALU: KCACHE1(CB2:16-31)
   0 x: MUL*2 R3.x, -|R0.y|, KC1[2].z
     t: RCP_e ____, R0.w
   1 y: MULADD R3.y, PV0.x, PS0, 2.5f CLAMP
01 TEX:
   2 SAMPLE R4.xy_1, R3.yx0x, t5, s1
02 EXP_DONE: PIX0, R3.xy01 BURSTCNT(1)
"""


def test_operands_are_resolved():
    alu, fetches, export = ilref.assemble(LISTING, "latte").walk()
    (product, reciprocal), (total,) = alu.bundles
    assert [str(source) for source in product.sources] == ["-|R0.y|", "cb2[18].z"]
    assert (product.scale, product.sources[1].name, product.line) == (2, "view[2].z", 3)
    assert (reciprocal.opcode, reciprocal.unit, reciprocal.destination) == ("RECIP_IEEE", "t", None)
    kept, passed, literal = total.sources
    assert (kept.kind, kept.bundle, kept.unit, kept.register, kept.lanes) == ("forwarded", 0, "x", 3, "x")
    assert (passed.bundle, passed.unit, passed.register) == (0, "t", None)
    assert (literal.bits, total.clamp) == (0x40200000, True)
    (sample,) = fetches.fetches
    assert (sample.number, sample.resource, sample.sampler) == (2, "i5", "s1")
    assert (str(sample.destination), str(sample.sources[0])) == ("R4.xy_1", "R3.yx0x")
    assert dict(zip(export.exports, map(str, export.sources), strict=True)) == {"o0": "R3.xy01", "o1": "R4.xy01"}
