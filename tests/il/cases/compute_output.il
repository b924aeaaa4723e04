il_cs_2_0
dcl_num_thread_per_group 64
dcl_input_generic v0    ; error: wrong-stage "pixel, vertex, geometry, hull and domain"
dcl_output_generic o0   ; error: wrong-stage
mov o0, v0
end
