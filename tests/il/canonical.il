mdef(1)_out(1)_in(2)
    ; Doubles the sum.
    dcl_literal l0, 2.0, 2.0, 2.0, 2.0
    add r0, in0, in1
    mul_ieee out0, r0, l0
mend
dx11_ps
il_ps_2_0
; Every form of operand and suffix, as the printer writes it.
dcl_global_flags refactoringAllowed|enableDoublePrecisionFloatOps
dcl_input_position_interp(linear_noperspective)_centered vWinCoord0.xy__
dcl_input_generic_interp(linear) v1
dcl_output_generic o0
dcl_cb cb1[8]
dcl_cb icb[1], 1, -2, 0.5, 0x7F800000
dcl_indexed_temp_array x2[4]
dcl_resource_id(3)_type(2d,unnorm)_fmtx(float)_fmty(uint)_fmtz(sint)_fmtw(unknown)
dcl_struct_uav_id(2) 16
dcl_literal l0, 0, 1, -1.5, 0x12345678
sample_resource(3)_sampler(1)_coordtype(normalized)_aoffimmi(-1,0.5,0) r0.x_z_, vWinCoord0.xy00
sample_ext_resource(3)_sampler(0)_resourcetype(2d) r1, r0, l0.x, l0.x
div_prec(xy)_zeroop(infinity)_d4_sat r70000.0y1_, cb1[r0.x + 3].wzyx_abs_neg(xw), icb[0].y_bx2
mov x2[r0.y - 1]._y__, g[7]_invert_sign_divcomp(w)_sat
cmp_relop(ge)_cmpval(-0.5) r2, v[r0.x + 1], r1, r0
mcall(1) (r3.xy__), (r0.x, l0)
whileloop
    ifc_relop(lt) r0.x, r1.y
        break
    else
        switch r0.x
        case -3
            call_logicalnz r0.x, 5
            break
        default
            uav_struct_store_id(2) mem.xy__, r0.xyxy, r1
        endswitch
    endif
endloop
mov o0, r2
endmain
func 5
fence_memory
ret
endfunc
end
