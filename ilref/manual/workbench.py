"""The Sphinx extension that gives the manual's pages the workbench's code."""

import json
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.util.typing import ExtensionMetadata

from ilref.workbench.assets import sources


def write_sources(app: Sphinx, failure: Exception | None) -> None:
    if failure is None:
        script = f"ilref.workbenchSources = {json.dumps(sources())};\n"
        Path(app.outdir, "_static", "workbench-sources.js").write_text(script, "utf-8")


def setup(app: Sphinx) -> ExtensionMetadata:
    app.connect("build-finished", write_sources)
    return {}
