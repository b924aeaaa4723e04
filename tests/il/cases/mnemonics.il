il_ps_2_0
dcl_resource_id(0)_type(2d,unnorm)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)
dcl_resource_id(1)_type(4d)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float) ; error: bad-suffix
dcl_resource_id(2)_type(2d)_fmtx(float)         ; error: missing-suffix "_fmty"
cmov_logicl r0, r1, r2, r3                      ; error: unknown-mnemonic "`cmov_logical`"
smaple_resource(0)_sampler(0) r0, r1            ; error: unknown-mnemonic "`sample_resource`"
isub r0, r1, r2                                 ; error: unknown-mnemonic "_neg"
// a comment from C                             ; error: unknown-mnemonic "`;`"
again:                                          ; error: goto
goto again                                      ; error: goto "mask stack"
precomp                                         ; error: name-only
mul_iee r0, r1, r2                              ; error: bad-suffix "`_ieee`"
add_ieee r0, r1, r2                             ; error: bad-suffix
mul_ieee_ieee r0, r1, r2                        ; error: bad-suffix "twice"
mul_x2_d2 r0, r1, r2                            ; error: bad-suffix
mul_ieee(1) r0, r1, r2                          ; error: bad-suffix
ffb_lo_hi r0, r1                                ; error: bad-suffix "`_lo`"
div_zeroop r0, r1, r2                           ; error: bad-suffix
div_zeroop(infinty) r0, r1, r2                  ; error: bad-suffix "`infinity`"
log_zeroop(zero) r0, r1                         ; error: bad-suffix
cmp_relop(lt)_cmpval(0.25) r0, r1, r2, r3       ; error: bad-suffix
set r0, r1, r2                                  ; error: missing-suffix "_relop"
fence                                           ; error: missing-suffix
sample_resource(0) r0, r1                       ; error: missing-suffix "_sampler"
sample_resource(0)_sampler(16) r0, r1           ; error: bad-value "15"
sample_resource(0)_sampler(0)_aoffimmi(0.25,0,0) r0, r1 ; error: bad-value
sample_resource(0)_sampler(0)_aoffimmi(64,0,0) r0, r1   ; error: bad-value
sample_resource(0)_sampler(0)_resourcetype(2d) r0, r1   ; error: missing-suffix "_ext"
sample_ext_resource(0)_sampler(0) r0, r1        ; error: operand-count
sample_sampler(0)_resource(0)_addroffimmi(-1, 0.5) r0, r1
MUL_SAT_IEEE R0.XY, R1.RGBA, R2_ABS
ffb(hi) r0, r1
end
