"""The JSON forms of `Layout` and `StridePattern`. They are stored formats, and the same as those of C++."""

import json
from typing import Any

from restride._core import Layout, StridePattern

_KINDS = {int: "an integer", bool: "true or false", list: "a list of integers"}


def _read(name: str, text: str | bytes, **kinds: type) -> dict[str, Any]:
    """The named fields of a JSON object. Others are ignored, so that a later version may add some."""
    try:
        document = json.loads(text.removeprefix("\N{BYTE ORDER MARK}") if isinstance(text, str) else text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{name}.from_json: the text is not JSON: {error}") from None
    if not isinstance(document, dict):
        raise ValueError(f"{name}.from_json: expected an object with {', '.join(kinds)}")
    for key, kind in kinds.items():
        value = document.get(key)
        if type(value) is not kind or (isinstance(value, list) and any(type(item) is not int for item in value)):
            found = json.dumps(value)[:80] if key in document else "missing"
            raise ValueError(f'{name}.from_json: "{key}" must be {_KINDS[kind]}, but is {found}')
    return {key: document[key] for key in kinds}


def layout_to_json(layout: Layout) -> str:
    return json.dumps({"offset": layout.offset, "shape": layout.shape, "strides": layout.strides})


def layout_from_json(text: str | bytes) -> Layout:
    return Layout(**_read("Layout", text, offset=int, shape=list, strides=list))


def pattern_to_json(pattern: StridePattern) -> str:
    return json.dumps(
        {"strides": pattern.strides, "is_contiguous": pattern.is_contiguous, "alignment": pattern.alignment}
    )


def pattern_from_json(text: str | bytes) -> StridePattern:
    return StridePattern(**_read("StridePattern", text, strides=list, is_contiguous=bool, alignment=int))
