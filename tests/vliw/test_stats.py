import ilref

LISTING = """
00 TEX:
      0  SAMPLE R1, R0.xy00, t0, s0
01 ALU_PUSH_BEFORE:
      1  x: MUL T0.x, R1.x, R1.y
         t: RECIP_IEEE R2.y, R1.z
      2  x: PREDGT ____, T0.x, 0.0f UPDATE_EXEC_MASK UPDATE_PRED
02 JUMP POP_CNT(1) ADDR(4)
03 ALU_POP_AFTER:
      3  y: MOV R2.y, 1.0f
04 EXP_DONE: PIX0, R2.y000
END_OF_PROGRAM
"""


def test_a_listing_is_counted_as_written():
    stats = ilref.assemble(LISTING).stats
    assert (stats.alu_bundles, stats.alu_ops, stats.packing) == (3, 4, 4 / 15)
    assert stats.unit_ops == {"x": 2, "y": 1, "z": 0, "w": 0, "t": 1}
    assert (stats.gprs, stats.temporaries, stats.stack, stats.scratch) == (3, 1, 1, 0)
    assert (stats.fetches, stats.writes, stats.clauses, stats.cf_instructions) == (1, 1, 3, 5)


def test_r600_reads_with_an_export_instruction_and_that_counts_as_a_fetch():
    stats = ilref.compile("il_ps_2_0\nmov g[1], g[0]\nend\n", "rv670").stats
    assert (stats.fetches, stats.fetch_clauses, stats.writes) == (1, 0, 2)
