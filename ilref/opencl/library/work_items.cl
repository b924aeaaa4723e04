// Work-items, fences and copies by a whole group: sections 6.11.1 and 6.11.9 to 6.11.10 of OpenCL 1.1.

#pragma scalar
static size_t along(uint4 sizes, uint axis, uint beyond) { return axis < 3 ? sizes[axis] : beyond; }

uint get_work_dim(void) { return __register("cb0[0]").w; }
size_t get_global_size(uint axis) { return along(__register("cb0[0]"), axis, 1); }
size_t get_local_size(uint axis) { return along(__register("cb0[1]"), axis, 1); }
size_t get_num_groups(uint axis) { return along(__register("cb0[2]"), axis, 1); }
size_t get_global_id(uint axis) { return along(__register("vAbsTid"), axis, 0); }
size_t get_local_id(uint axis) { return along(__register("vTidInGrp"), axis, 0); }
size_t get_group_id(uint axis) { return along(__register("vThreadGrpId"), axis, 0); }
size_t get_global_offset(uint axis) { return 0; }

void barrier(cl_mem_fence_flags flags) {
    if (__is_constant(flags) && !(flags & CLK_GLOBAL_MEM_FENCE))
        __il("fence_threads_lds");
    else
        __il("fence_threads_lds_memory");
}
void mem_fence(cl_mem_fence_flags flags) { __il("fence_lds_memory"); }
void read_mem_fence(cl_mem_fence_flags flags) { mem_fence(flags); }
void write_mem_fence(cl_mem_fence_flags flags) { mem_fence(flags); }

void wait_group_events(int count, event_t *events) { barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }

// The group's work-items share out a copy, and it is complete once they have all met.
#pragma gentype integers floats
static void copy_together(gentype *to, size_t to_stride, const gentype *from, size_t from_stride, size_t count) {
    uint4 size = __register("cb0[1]");
    for (size_t k = __register("vTidInGrpFlat").x; k < count; k += size.x * size.y * size.z)
        to[k * to_stride] = from[k * from_stride];
}
event_t async_work_group_copy(__local gentype *to, const __global gentype *from, size_t count, event_t event) {
    return copy_together(to, 1, from, 1, count), event;
}
event_t async_work_group_copy(__global gentype *to, const __local gentype *from, size_t count, event_t event) {
    return copy_together(to, 1, from, 1, count), event;
}
event_t async_work_group_strided_copy(__local gentype *to, const __global gentype *from, size_t count, size_t stride, event_t event) {
    return copy_together(to, 1, from, stride, count), event;
}
event_t async_work_group_strided_copy(__global gentype *to, const __local gentype *from, size_t count, size_t stride, event_t event) {
    return copy_together(to, stride, from, 1, count), event;
}
void prefetch(const __global gentype *p, size_t count) {}
