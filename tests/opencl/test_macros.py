"""What `#` and `##` make. The expected text is that of C99's examples in 6.10.3.5, or of `gcc -E`."""

import pytest

from ilref.opencl.macros import Macros
from ilref.opencl.preprocess import definitions
from ilref.opencl.tokens import Report, Source

DEFINITIONS = """
#define str(s) # s
#define xstr(s) str(s)
#define glue(a, b) a ## b
#define xglue(a, b) glue(a, b)
#define EMPTY
#define NONE()
#define ENDS_EMPTY a EMPTY
#define STARTS_EMPTY EMPTY a
#define same(x) x
#define before(x) a x+b
#define last(x) a x
#define joined(x, y) a x##y+b
#define three(x, y, z) + x ## y ## z+b
#define call(f, x) f x (1)
#define none(x) NONE( x )
#define wide(a) L ## #a
"""
EXPANSIONS = [
    (r"""str(strncmp("abc\0d", "abc", '\4') == 0)""", r'''"strncmp(\"abc\\0d\", \"abc\", '\\4') == 0"'''),
    (r"str(: @\n)", r'": @\n"'),
    (r"""str('"' "a  b" L"\n")""", r'''"'\"' \"a  b\" L\"\\n\""'''),
    ("xstr(a EMPTY+b)", '"a +b"'),
    ("xstr(a EMPTY NONE() b)", '"a b"'),
    ("xstr(a+EMPTY-b)", '"a+-b"'),
    ("xstr(EMPTY a EMPTY)", '"a"'),
    ("xstr(ENDS_EMPTY+b)", '"a +b"'),
    ("xstr(+STARTS_EMPTY)", '"+ a"'),
    ("xstr(same(a EMPTY)+b)", '"a +b"'),
    ("xstr(same EMPTY+b)", '"same +b"'),
    ("xstr(before())", '"a +b"'),
    ("xstr(last()+b)", '"a +b"'),
    ("xstr(joined(,))", '"a +b"'),
    ("xstr(three(a, , c))", '"+ ac+b"'),
    ("xstr(three(a, , ))", '"+ a+b"'),
    ("xstr(+same( EMPTY)-)", '"+-"'),
    ("xstr(+same()-)", '"+-"'),
    ("xstr(+same(EMPTY a))", '"+ a"'),
    ("xstr(+glue(, a))", '"+a"'),
    ("xglue(a EMPTY, EMPTY b)", "ab"),
    ("call(same, )", "1"),
    ("none() none(EMPTY) a", "a"),
    ("wide(a b)", 'L"a b"'),
    ("glue(L, 'a')", "L'a'"),
]


@pytest.mark.parametrize(("text", "expected"), EXPANSIONS)
def test_an_expansion(text, expected):
    report = Report()
    (line,) = Source("", text).logical_lines()
    tokens = Macros(definitions("", DEFINITIONS), report).expand(line)
    report.raise_any()
    assert [token.text for token in tokens] == [expected]
