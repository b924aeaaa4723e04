mov r0, r1
il_ps_2_0               ; error: misplaced
il_xs_2_0               ; error: missing-version ; error: misplaced
end
