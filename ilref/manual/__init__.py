"""The manual. Listed in a Sphinx project's `extensions`, this package adds the `il` role and `il-example`."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sphinx.application import Sphinx
    from sphinx.util.typing import ExtensionMetadata


def setup(app: Sphinx) -> ExtensionMetadata:
    # Imported here so that Pygments can load the lexers, and `ilref serve` can start, without Sphinx.
    from ilref.manual import directives

    directives.register(app)
    return {"parallel_read_safe": True}
