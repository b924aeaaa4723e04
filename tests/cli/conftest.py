import io
import json
import sys
from typing import NamedTuple

import pytest

from ilref.cli import main

SQUARE = """il_ps_2_0
dcl_input_position_interp(linear_noperspective) vWinCoord0.xy__
dcl_resource_id(0)_type(2d,unnorm)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)
dcl_output_generic o0
dcl_literal l0, 0.0, 1.0, 2.0, 3.0
sample_resource(0)_sampler(0) r0, vWinCoord0.xy
mul r1, r0, r0
add o0, r1, l0
end
"""


class Finished(NamedTuple):
    status: int
    data: bytes
    err: str

    @property
    def out(self):
        return self.data.decode()

    @property
    def json(self):
        return json.loads(self.data)


@pytest.fixture
def ilref(capsysbinary, monkeypatch, tmp_path):
    """Runs a command in a folder that holds `square.il`, which gives x², x² + 1, x² + 2 and x² + 3."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ILREF_DEBUG", "1")
    (tmp_path / "square.il").write_text(SQUARE)

    def run(*words, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        try:
            status = main(list(words))
        except SystemExit as stop:
            status = stop.code
        out, err = capsysbinary.readouterr()
        return Finished(status, out, err.decode())

    return run
