kernel void run(global const uint *uav0, global uint *uav1) {
    atomic_add(uav1 + (uav0[get_global_id(0)] & 255), 1);
}
