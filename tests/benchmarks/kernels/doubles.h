// For kernels whose host program turns doubles on.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
