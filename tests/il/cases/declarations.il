il_cs_2_0
dcl_num_thread_per_group 64     ; error: conflicting-declarations
dcl_max_thread_per_group 256
dcl_total_num_thread_group 0    ; error: bad-value
dcl_raw_uav_id(1)
dcl_raw_uav_id(1)
dcl_struct_uav_id(2) 6          ; error: bad-value
dcl_lds_id(1) 65536             ; error: bad-value
dcl_cb cb0[5000]                ; error: bad-value
dcl_cb cb1[r0.x]                ; error: bad-operand
dcl_cb icb[1], 1, 2, 3          ; error: operand-count
dcl_shared_temp sr2
dcl_literal l0, 0, 0, 0, 0
dcl_literal l0, 1, 1, 1, 1      ; error: duplicate "line 13"
mov r0, l1                      ; error: undeclared "dcl_literal l1"
mov r0, l1
mov r0, g[l2.x]                 ; error: undeclared "dcl_literal l2" ; warning: global-with-uav
mov r0, l3                      ; warning: late-declaration
mov r0, cb2[0]                  ; error: undeclared "dcl_cb"
mov r0, x0[0]                   ; error: undeclared "dcl_indexed_temp_array"
mov sr2, sr1                    ; error: undeclared "dcl_shared_temp sr3"
sample_resource(4)_sampler(0) r0, r1 ; error: undeclared "dcl_resource_id(4)"
uav_raw_load_id(3) r0, r1.x     ; error: undeclared "dcl_raw_uav_id(3)"
uav_load_id(1) r0, r1.x         ; error: wrong-memory "dcl_raw_uav"
uav_raw_store_id(1) r0, r1.x, r2 ; error: wrong-register
gds_add_id(1) r0.x, r1.x        ; error: undeclared "dcl_gds"
lds_read_add_resource(1) r0.x, r1.x, r2.x
discard_logicalz r0.x           ; error: wrong-stage
dcl_literal l3, 0, 0, 0, 0
dcl_cb cb3[1]                   ; warning: late-declaration
end
