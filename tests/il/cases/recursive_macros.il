mdef(7)_out(0)_in(0)
mcall(7) (), ()         ; error: recursion "macro 7 calls macro 7"
mend
il_ps_2_0
end
