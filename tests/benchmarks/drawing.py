"""Times `ilref.draw`. Run it as a script on a quiet machine; it gives the best of several frames."""

import time

import numpy as np

import ilref

VERTEX = """il_vs_2_0
; attribute vec3 corner = v0
; attribute vec2 place = v1
; attribute vec4 shade = v2
; uniform mat4 view = cb0[0]
dcl_input_generic v0
dcl_input_generic v1
dcl_input_generic v2
dcl_cb cb0[4]
dcl_output_position o0
dcl_output_generic o1
dcl_output_generic o2
mad r0, cb0[0], v0.x, cb0[3]
mad r0, cb0[1], v0.y, r0
mad o0, cb0[2], v0.z, r0
mov o1, v1
mov o2, v2
end"""
PIXEL = """il_ps_2_0
; uniform sampler2D wall = i0
dcl_input_generic_interp(linear) v1.xy__
dcl_input_generic_interp(linear) v2
dcl_resource_id(0)_type(2d)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)
dcl_output_generic o0
sample_resource(0)_sampler(0) r0, v1.xyxx
mul o0, r0, v2
end"""


def mesh(columns, rows):
    """A sheet of triangles over the whole picture."""
    place = np.stack(np.meshgrid(np.linspace(0, 1, columns + 1), np.linspace(0, 1, rows + 1)), -1).reshape(-1, 2)
    first = (np.arange(rows)[:, None] * (columns + 1) + np.arange(columns)).reshape(-1, 1)
    indices = first + np.array([0, 1, columns + 1, 1, columns + 2, columns + 1])
    shade = np.random.default_rng(0).random((len(place), 4), np.float32)
    return {"corner": np.float32(2 * place - 1), "place": np.float32(place), "shade": shade, "indices": indices}


def report(title, size, cells, engine="native", filter="linear", **options):
    wall = {"data": np.random.default_rng(1).integers(0, 256, (256, 256, 4), np.uint8), "filter": filter}
    scene, times = mesh(*cells), []
    for _ in range(12):
        start = time.perf_counter(), time.process_time()
        ilref.draw(VERTEX, PIXEL, size=size, view=np.eye(4), wall=wall, engine=engine, **scene, **options)
        times.append((time.perf_counter() - start[0], time.process_time() - start[1]))
    wall_time, cpu_time = np.min(times, axis=0) * 1000
    print(f"{title:52}{wall_time:8.1f} ms{cpu_time:8.1f} ms of CPU{times[0][0] * 1000:8.0f} ms at first")


if __name__ == "__main__":
    report("1280 x 720, 2 triangles, linear filter", (1280, 720), (1, 1))
    report("  nearest filter", (1280, 720), (1, 1), filter="nearest")
    report("  with a depth test", (1280, 720), (1, 1), depth_test=True)
    report("  10,000 triangles", (1280, 720), (100, 50))
    report("  100,000 triangles", (1280, 720), (250, 200))
    report("  1,000,000 triangles", (1280, 720), (1000, 500))
    report("4048 x 2277, 2 triangles", (4048, 2277), (1, 1))
    report("256 x 256, 2 triangles, NumPy engine", (256, 256), (1, 1), engine="numpy")
