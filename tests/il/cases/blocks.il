il_ps_2_0
break                   ; error: misplaced
endif                   ; error: misplaced
case 1                  ; error: misplaced
if_logicalnz r0.q       ; error: bad-swizzle
    whileloop           ; error: unclosed-block "`endloop`"
else
else                    ; error: misplaced
endif
switch r0.x
    mov r0, r1          ; error: misplaced
case 1
    continue            ; error: misplaced
case 1                  ; error: duplicate
default
    break
default                 ; error: duplicate
endswitch
call 9                  ; error: undeclared "func 9"
call 1
endfunc                 ; error: misplaced
endmain
mov r0, r1              ; error: misplaced
func 1                  ; warning: missing-end "endfunc"
if_logicalz r0.x        ; error: unclosed-block "`endif`"
func 1                  ; error: duplicate
ret
endfunc
end
mov r0, r1              ; error: misplaced
