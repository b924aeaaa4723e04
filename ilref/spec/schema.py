"""The JSON Schema of a record, made from the classes in `shapes.py`."""

from types import UnionType
from typing import Annotated, Literal, NotRequired, Required, Union, get_args, get_origin, is_typeddict

from ilref.spec import shapes
from ilref.spec.kinds import KINDS

Schema = dict[str, object]
_PLAIN: dict[object, Schema] = {
    str: {"type": "string", "minLength": 1},
    int: {"type": "integer"},
    float: {"type": "number"},
    bool: {"type": "boolean"},
}


def schema() -> Schema:
    """`properties` describes every key. `allOf` says which of them each kind has, and in what form."""
    common = _properties(shapes.Record)
    forms: dict[str, list[Schema]] = {}
    conditions = [_when("status", ["checks", "name-only"], {"required": ["why_not_run"]})]
    for name, kind in KINDS.items():
        shape = getattr(shapes, kind.shape)
        own = {key: form for key, form in _properties(shape).items() if key not in common}
        for key, form in own.items():
            forms.setdefault(key, []).append(form)
        required = sorted({*shape.__required_keys__, *kind.required})
        allowed = {"enum": [*common, *own]}
        conditions.append(_when("kind", [name], {"properties": own, "required": required, "propertyNames": allowed}))
    common["kind"] |= {"enum": list(KINDS)}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "An ilref record, with its shared parts folded in",
        **_of_type(shapes.Record),
        "properties": common | {key: each[0] if len(each) == 1 else {"anyOf": each} for key, each in forms.items()},
        "allOf": conditions,
    }


def _when(key: str, values: list[str], then: Schema) -> Schema:
    return {"if": {"properties": {key: {"enum": values}}, "required": [key]}, "then": then}


def _properties(shape: object) -> dict[str, Schema]:
    return {key: _of_type(annotation) for key, annotation in shape.__annotations__.items()}


def _of_type(annotation: object) -> Schema:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Required, NotRequired, Annotated):
        found = _of_type(arguments[0])
        for note in arguments[1:]:
            found |= {"description": note} if isinstance(note, str) else note
        return found
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin in (Union, UnionType):
        return {"anyOf": [_of_type(choice) for choice in arguments]}
    if origin is list:
        return {"type": "array", "items": _of_type(arguments[0])}
    if origin is dict:
        return {"type": "object", "additionalProperties": _of_type(arguments[1])}
    if is_typeddict(annotation):
        properties, required = _properties(annotation), sorted(vars(annotation)["__required_keys__"])
        return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    return dict(_PLAIN[annotation])
