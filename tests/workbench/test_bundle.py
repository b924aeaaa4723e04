import json
import subprocess
import sys

from ilref.manual.pyodide import NOT_FOR_BROWSERS
from ilref.spec.prose import DATA
from ilref.workbench.assets import script


def test_the_bundle_was_made_from_the_present_sources():
    sources = b"".join(path.read_bytes() for path in sorted(DATA.glob("conf/static/workbench/*")))
    checksum = subprocess.run(["cksum"], input=sources, capture_output=True, check=True).stdout.decode().strip()
    assert checksum in script("workbench-bundle.js").partition("\n")[0], "run conf/bundle.sh"


def test_a_bench_needs_nothing_that_a_static_site_leaves_out():
    left_out = [f"ilref.{part.replace('/', '.')}" for part in NOT_FOR_BROWSERS]
    script = f"""import sys
sys.modules.update(dict.fromkeys({[*left_out, "llvmlite"]}))
from ilref.workbench.bench import Bench
print(Bench().respond('{{"state": {{"source": "kernel void k(global int *p) {{ *p = 1; }}"}}}}'))"""
    reply = json.loads(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout)
    assert reply["results"] and not reply["diagnostics"]
