"""Binding arrays to images, and settings to samplers."""

import numpy as np
import pytest

from ilref.errors import Error
from ilref.ir.interface import Image
from ilref.sim.textures import Sampler, bind_image, bind_sampler


def zeros(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


@pytest.mark.parametrize(
    ("kind", "array", "sizes", "components"),
    [
        ("1d", zeros(5), [5, 1, 1], 1),
        ("1d", zeros(5, 2), [5, 1, 1], 2),
        ("1d", zeros(1, 3), [3, 1, 1], 1),
        ("1d", zeros(1, 5, 4), [5, 1, 1], 4),
        ("2d", zeros(5), [5, 1, 1], 1),
        ("2d", zeros(3, 5, dtype=np.float64), [5, 3, 1], 2),
        ("2d", zeros(3, 5, 2, dtype=np.float64), [5, 3, 1], 4),
        ("1darray", zeros(3, 5, 3), [5, 1, 3], 3),
        ("", zeros(3, 5, 4), [5, 3, 1], 4),
        ("", zeros(2, 3, 5, 4), [5, 3, 2], 4),
    ],
)
def test_shapes(kind, array, sizes, components):
    bound = bind_image("i0", Image(kind), array)
    assert bound.shape.tolist() == [*sizes, 1, 0]
    assert bound.facts.components == components
    assert np.shares_memory(bound.data, array)


def test_facts_do_not_depend_on_the_size():
    assert len({bind_image("i0", Image("2d"), zeros(size, size)).facts for size in (1, 100)}) == 1


def test_a_strided_big_endian_array_keeps_its_values():
    array = np.arange(6, dtype=">f4").reshape(2, 3).T
    assert bind_image("i0", Image("2d"), array).data.tobytes() == np.array([0, 3, 1, 4, 2, 5], "=f4").tobytes()


def test_levels_follow_one_another():
    bound = bind_image("i0", Image("2darray"), {"levels": [zeros(3, 2, 5), zeros(3, 1, 2), zeros(3, 1, 1)]})
    assert bound.shape.tolist() == [5, 2, 3, 3, 0, 30, 36]
    assert bound.data.size == 39


@pytest.mark.parametrize(
    ("declared", "given", "expected"),
    [("float", {}, "uint"), ("unorm", {}, "unorm"), ("snorm", {}, "uint"), ("unorm", {"format": "uint"}, "uint")],
)
def test_the_format_of_bytes(declared, given, expected):
    bound = bind_image("i0", Image("1d", format=declared), {"data": zeros(2, dtype=np.uint8), **given})
    assert bound.facts.format == expected


@pytest.mark.parametrize(
    ("kind", "value", "words"),
    [
        ("2d", [[1.0]], "must be a NumPy array"),
        ("2d", zeros(0, 3), "at least one element"),
        ("2d", zeros(2, 2, 5), r"\(h, w\) or \(h, w, n\), with n at most 4"),
        ("2d", zeros(2, 2, 4, dtype=np.float64), "with n at most 2"),
        ("2d", zeros(2, 2, dtype=bool), "cannot hold elements of type bool"),
        ("3d", zeros(2, 2), r"\(d, h, w\)"),
        ("cubemap", zeros(6, 2, 3), r"\(6, w, w\)"),
        ("cubemaparray", zeros(7, 2, 2), "cubes"),
        ("2dmsaa", zeros(2, 2), "does not run"),
        ("2d", {}, "either"),
        ("2d", {"levels": []}, "list of arrays"),
        ("2d", {"data": zeros(2, 2), "fromat": "unorm"}, "no setting 'fromat'"),
        ("2d", {"data": zeros(2, 2), "format": "unorm"}, "cannot have the format"),
        ("2d", {"data": zeros(2, 2), "type": "1darray"}, "cannot have the type"),
        ("2d", {"levels": [zeros(4, 4), zeros(2, 1)]}, r"must be \(2, 2, 1\)"),
        ("2d", {"levels": [zeros(2, 2), zeros(1, 1, 2)]}, "differ"),
        ("2d", {"levels": [zeros(1, 1), zeros(1, 1)]}, "at most 1"),
    ],
)
def test_a_bad_image_is_named(kind, value, words):
    with pytest.raises(Error, match=rf"i3.*{words}.*\[bad-binding\]"):
        bind_image("i3", Image(kind), value)


def test_sampler_settings():
    assert bind_sampler("s0", None) == bind_sampler("s0", {}) == Sampler("nearest", "nearest")
    sampler = bind_sampler("s0", {"filter": "linear", "mag": "nearest", "wrap": ["repeat", "clamp"], "border": 2})
    assert sampler == Sampler("linear", "nearest", wrap=("repeat", "clamp", "clamp"), border=(2, 2, 2, 2))


@pytest.mark.parametrize(
    "value",
    [
        "linear",
        {"filtre": "linear"},
        {"filter": 1},
        {"wrap": []},
        {"wrap": "tile"},
        {"border": [1, 2]},
        {"border": "red"},
    ],
)
def test_a_bad_sampler_is_named(value):
    with pytest.raises(Error, match=r"s2 .*\[bad-binding\]"):
        bind_sampler("s2", value)
