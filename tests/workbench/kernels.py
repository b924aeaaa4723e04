"""Small kernels whose results are plain to see."""

SQUARE = """il_ps_2_0
dcl_input_position_interp(linear_noperspective) vWinCoord0.xy__
dcl_resource_id(0)_type(2d,unnorm)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)
dcl_output_generic o0
sample_resource(0)_sampler(0) r0, vWinCoord0.xy
mul o0, r0, r0
end
"""
SQUARE_INPUTS = {"domain": "3,1", "i0": "f32:[[2,3,5]]"}

# Work-items 0 and 1 add 10 to their number, and the other two keep theirs. Each passes the result through LDS.
BRANCH = """il_cs_2_0
dcl_num_thread_per_group 4
dcl_lds_id(0) 16
dcl_literal l0, 2, 10, 4, 0
mov r0.x, vAbsTidFlat.x
ilt r1.x, r0.x, l0.x
if_logicalnz r1.x
    iadd r0.x, r0.x, l0.y
endif
imul r2.x, vAbsTidFlat.x, l0.z
lds_store_id(0) r2.x, r0.x
lds_load_id(0) r3.x, r2.x
mov g[vAbsTidFlat.x], r3.x
end
"""

ENDLESS = """il_cs_2_0
dcl_num_thread_per_group 1
dcl_literal l0, 1, 0, 0, 0
mov r0, l0.y
whileloop
    iadd r0.x, r0.x, l0.x
    break_logicalnz g[0].y
endloop
mov g[1], r0
end
"""
ENDLESS_INPUTS = {"g": "i32:zeros(2,4)"}
RUNAWAY_INPUTS = ENDLESS_INPUTS | {"max_iterations": "2000000000", "engine": "numpy"}


def chain(steps):
    """Gives 1 + 2 × `steps` in lane x, with four rows of listing for each step."""
    head = "il_ps_2_0\ndcl_cb cb0[1]\ndcl_output_generic o0\ndcl_literal l0, 2.0, 2.0, 2.0, 2.0\nmov r0, cb0[0]\n"
    return head + "add r0, r0.yzwx, l0\n" * steps + "mov o0, r0\nend\n"


CHAIN_INPUTS = {"domain": "1,1", "cb0": "f32:[[1,1,1,1]]"}
