il_ps_2_0
dcl_input_position_interp(linear_noperspective) vWinCoord0.xy__
dcl_output_generic o0
dcl_literal l0, 0.0029296875, -2.0, -1.5, 4.0
dcl_literal l1, 0, 1, 256, 0
mad_ieee r0.xy, vWinCoord0.xyyy, l0.x, l0.yzzz
mov r1, l1.x
whileloop
    mul_ieee r2.xy, r1, r1
    add r2.z, r2.x, r2.y
    lt r3.x, l0.w, r2.z
    ige r3.y, r1.w, l1.z
    ior r3.x, r3.x, r3.y
    break_logicalnz r3.x
    add r2.w, r1.x, r1.x
    mad_ieee r1.y, r2.w, r1.y, r0.y
    sub r2.x, r2.x, r2.y
    add r1.x, r2.x, r0.x
    iadd r1.w, r1.w, l1.y
endloop
mov o0, r1.w
end
