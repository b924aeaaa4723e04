import subprocess

from ilref.spec.prose import DATA
from ilref.workbench.assets import script


def test_the_bundle_was_made_from_the_present_sources():
    sources = b"".join(path.read_bytes() for path in sorted(DATA.glob("conf/static/workbench/*")))
    checksum = subprocess.run(["cksum"], input=sources, capture_output=True, check=True).stdout.decode().strip()
    assert checksum in script("workbench-bundle.js").partition("\n")[0], "run conf/bundle.sh"
