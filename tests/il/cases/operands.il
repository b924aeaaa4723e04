il_ps_2_0
dcl_cb cb0[2]
dcl_output_generic o7
dcl_output_generic o8           ; error: bad-value "at most 7"
dcl_literal l0, 1, 2.0, 0x3, -4.0f
dcl_literal l1, 1, 2, 3         ; error: operand-count
dcl_literal l2, 1, 2, 3, four   ; error: bad-number
dcl_literal l3, 4294967296, 0, 0, 0 ; error: bad-value
dcl_literal l4, 1e39, 0, 0, 0   ; error: bad-value
dcl_literal r5, 0, 0, 0, 0      ; error: wrong-register
add r0, l1, l2
add r0, r1                      ; error: operand-count
add r0, r1, r2, r3              ; error: operand-count
add r0, r1,                     ; error: bad-operand
add r0, r1 r2                   ; error: bad-operand "comma"
add r0, r1, 2.0                 ; error: bad-operand "dcl_literal"
add r0, r1, -r2                 ; error: bad-operand "r2_neg(xyzw)"
mov r0, vWinCord0               ; error: unknown-register "`vWinCoord`"
mov r0, r                       ; error: unknown-register
mov r0, vWinCoord1              ; error: unknown-register
mov l0, r0                      ; error: read-only
mov cb0[0], r0                  ; error: read-only
mov mem, r0                     ; error: wrong-register
mov r0, mem                     ; error: wrong-register
mov r0, in0                     ; error: wrong-register
iadd r0, Tmr, r0                ; error: wrong-register
mov r0.yx, r1                   ; error: bad-mask
mov r0.xyzw_, r1                ; error: bad-mask
mov r0., r1                     ; error: bad-mask
mov r0_sat, r1                  ; error: bad-modifier "mnemonic"
mov r0, r1.xyzwx                ; error: bad-swizzle
mov r0, r1.xy__                 ; error: bad-swizzle
mov r0, r1.x.y                  ; error: bad-swizzle
mov r0, r1_asb                  ; error: bad-modifier "`_abs`"
mov r0, r1_neg(q)               ; error: bad-modifier
iadd r0, r1_x2, r2              ; error: bad-modifier
iadd r0, r1_abs, r2             ; warning: integer-abs "top bit"
iadd_sat r0, r1, r2             ; error: bad-modifier
mov r0, r[r1.x]                 ; error: bad-index "dcl_indexed_temp_array"
mov r0, cb0                     ; error: bad-index
mov r0, g[r0.x + r1.x]          ; error: bad-index
mov r0, g[cb0[0].x]             ; error: bad-index
mov r0, g[]                     ; error: bad-index
mov r0, g[-1]                   ; error: bad-value
mov r0, cb15[0]                 ; error: bad-value
mov r0, cb0[2]                  ; warning: cb-past-size
mov g[ 3 + r0.y ].x_z, cb0[l0.x - 1]_neg(xy).wzyx_abs
end
