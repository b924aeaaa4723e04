il_ps_2_0
call 1
endmain
func 1
call_logicalnz r0.x, 1  ; error: recursion "function 1 calls function 1"
ret
endfunc
end
