import re
from pathlib import Path

import ilref


def test_no_pattern_repeats_a_group_possessively():
    """Python before 3.11.5, such as Debian 12's, matches those wrongly. `(?>(?:...)*)` means the same, and works."""
    possessive_group = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+")
    sources = Path(ilref.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if possessive_group.search(path.read_text(encoding="utf-8"))] == []
