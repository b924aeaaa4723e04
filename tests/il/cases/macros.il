mdef(1)_out(1)_in(1)
mov out0, in1           ; error: wrong-register "1 input"
whileloop               ; error: unclosed-block "`mend`"
mend
mdef(2)_out(1)_in(0)
mend
mdef(2)_out(0)_in(0)    ; error: duplicate
mend
mend                    ; error: misplaced
il_ps_2_0
mcall(2) (r0), ()
mcall (2), (r0),()
mcall(2) (r0), (r1)     ; error: macro-call
mcall(2) r0             ; error: macro-call
mcall(3) (), ()         ; error: undeclared "mdef(3)"
mdef(4)_out(0)_in(0)    ; error: unclosed-block
end
