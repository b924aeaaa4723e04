il_ps_2_0
call 0
ret
func 0                  ; warning: missing-end "endmain"
ret                     ; warning: missing-end "`end`"
