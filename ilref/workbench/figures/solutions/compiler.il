00 ALU:
      0  x: MUL ____, R1.x, R1.x
         y: MUL ____, R2.x, R2.x  VEC_120
      1  x: ADD R0.x, PV0.x, PV0.y
01 EXP_DONE: PIX0, R0.x000
END_OF_PROGRAM
