"""A Wii U shader's port keeps to its header. The reference compiler's linker judges whether two of them fit."""

import subprocess

import pytest

import ilref
from tests.containers.shaders import VERTEX

PIXEL = """; $NUM_SPI_PS_INPUT_CNTL = 3
; $SPI_PS_IN_CONTROL_0.POSITION_ENA = true
; $SPI_PS_IN_CONTROL_0.POSITION_ADDR = 0
; $SPI_PS_IN_CONTROL_1.FRONT_FACE_ENA = true
; $SPI_PS_IN_CONTROL_1.FRONT_FACE_ADDR = 2
; $SPI_PS_INPUT_CNTL[1].SEMANTIC = 7
; $SPI_PS_INPUT_CNTL[1].FLAT_SHADE = true
00 ALU:
   0 y: MOV R0.y, R1.y
     z: MOV R0.z, R2.x
01 EXP_DONE: PIX0, R0
END_OF_PROGRAM
"""


def glsl(listing):
    return ilref.assemble(listing).port("glsl").source


def test_registers_are_what_the_header_puts_in_them():
    vertex, pixel = glsl(VERTEX), glsl(PIXEL)
    assert "layout(location = 5) in vec3 shade;" in vertex
    assert "layout(location = 7) out vec4 semantic7;" in vertex
    assert "layout(location = 7) flat in vec4 semantic7;" in pixel
    assert "layout(origin_upper_left) in vec4 gl_FragCoord;" in pixel
    assert "vec4(gl_FragCoord.x, semantic7.y, gl_FrontFacing ? 1.0 : -1.0, 1.0 / gl_FragCoord.w)" in pixel


@pytest.mark.parametrize("semantic", [7, 200])
def test_the_ports_of_a_pair_link(tmp_path, semantic):
    """Each reads constants that have no names, and a different number of them."""
    vertex = "\n".join(line for line in VERTEX.splitlines() if "UNIFORM_VARS" not in line)
    for name, listing in ("a.vert", vertex), ("a.frag", PIXEL.replace("R2.x", "C5.x")):
        (tmp_path / name).write_text(glsl(listing.replace("= 7", f"= {semantic}")))
    done = subprocess.run(["glslangValidator", "-l", *tmp_path.iterdir()], capture_output=True, check=False)
    assert done.returncode == 0, done.stdout
    assert "binding = 16" in (tmp_path / "a.vert").read_text()


def test_a_port_to_c_says_where_each_uniform_lies():
    assert "//   cb0: vec2 shift at byte 16\n" in ilref.assemble(VERTEX).port("opencl").source
