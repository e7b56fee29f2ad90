"""Reads option values as people type them. Each reader raises `ValueError` with the cause."""

import argparse
import re
import unicodedata
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from restride._core import pattern_axes
from restride._files.contents import DType, numpy_dtype
from restride.cli._terminal import printable

_Value = TypeVar("_Value")


class _Once(argparse.Action):
    """Refuses an option that is given twice, where argparse would silently keep the last."""

    def __call__(
        self, parser: argparse.ArgumentParser, options: argparse.Namespace, value: Any, option: str | None = None
    ) -> None:
        if getattr(options, self.dest) is not None:
            raise argparse.ArgumentError(self, "given more than once")
        setattr(options, self.dest, value)


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(formatter_class=argparse.RawDescriptionHelpFormatter, **settings)
        self.register("action", None, _Once)
        self._negative_number_matcher = re.compile(r"-\d")  # So that `--strides -4,1` is a value, not an option.

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {printable(message)} (see `{self.prog} --help`)\n")


def checked(read: Callable[[str], _Value]) -> Callable[[str], _Value]:
    """`read` as an argparse type, keeping its message."""

    def read_or_refuse(text: str) -> _Value:
        try:
            return read(unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").strip())
        except (ValueError, TypeError) as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return read_or_refuse


def element_type(text: str) -> DType:
    """Any name that `restride.copy` knows, but for the two that mean one thing beside `f32` and another in NumPy."""
    if kind := {"i8": "int", "u8": "uint"}.get(text):
        raise ValueError(f"{text!r} could mean 8 bits or 8 bytes; write {kind}8 or {kind}64")
    return numpy_dtype(text)


def integers(text: str) -> tuple[int, ...]:
    """`2,3,4`, `2x3x4`, `2 3 4`, `(2, 3, 4)`, `[2, 3, 4]` or `torch.Size([2, 3, 4])`."""
    inner = text.removeprefix("torch.Size")
    while inner[:1] + inner[-1:] in ("()", "[]", "{}"):
        inner = inner[1:-1].strip()
    # One kind of separator throughout, so that "1,024x3" is refused and not misread.
    for separator in (r"\s*,\s*", r"\s*[xX*\N{MULTIPLICATION SIGN}]\s*", r"\s+"):
        parts = re.split(separator, inner.removesuffix(",").rstrip()) if inner else []
        if all(re.fullmatch(r"[-+]?(0|[1-9](_?\d)*)", part) for part in parts):
            values = tuple(map(int, parts))
            if any(abs(value) >= 2**63 for value in values):
                raise ValueError(f"{text!r} holds a number that does not fit in 64 bits")
            return values
    raise ValueError(f"{text!r} is not a list of whole numbers, such as 2,3,4 or 2x3x4")


def shape(text: str) -> tuple[int, ...]:
    extents = integers(text)
    if any(extent < 0 for extent in extents):
        raise ValueError(f"{extents} has a negative extent")
    return extents


def permutation(text: str) -> tuple[int, ...]:
    axes = integers(text)
    if sorted(axis + len(axes) if axis < 0 else axis for axis in axes) != list(range(len(axes))):
        rule = f"name each axis from 0 to {len(axes) - 1} once" if len(axes) > 1 else "list every axis, as in 2,1,0"
        raise ValueError(f"{axes} is not a permutation: it must {rule}")
    return axes


def count(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**63:
        raise ValueError(f"{text!r} is not a whole number from 0 to 2^63 - 1")
    return int(text)


def axis_size(text: str) -> tuple[str, int]:
    name, equals, size = text.partition("=")
    if not equals or not name:
        raise ValueError(f"{text!r} is not of the form NAME=N")
    return name.strip(), count(size.strip())


def pattern(text: str) -> str:
    pattern_axes(text)
    return text
