"""What a file's header says, in terms that all formats share."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from restride import Layout
from restride._dtypes import resolve

DType: TypeAlias = np.dtype[Any]


@dataclass(frozen=True)
class StoredTensor:
    name: str
    dtype: DType | str  # The file's own name for a type that restride does not know.
    shape: tuple[int, ...]
    nbytes: int
    order: str = "C"
    offset: int | None = None  # Of the data, from the start of the file. None if it is compressed, or not yet placed.

    @property
    def layout(self) -> Layout:
        return Layout.column_major(self.shape) if self.order == "F" else Layout.contiguous(self.shape)

    @property
    def dtype_name(self) -> str:
        if isinstance(self.dtype, str):
            return self.dtype
        return str(self.dtype) if self.dtype.names or self.dtype.kind in "SU" else self.dtype.name


@dataclass(frozen=True)
class Contents:
    tensors: list[StoredTensor]
    metadata: dict[str, str] | None = None


def is_float(dtype: DType | str) -> bool:
    return not isinstance(dtype, str) and dtype.name.startswith(("float", "bfloat"))


def numpy_dtype(dtype: object) -> DType:
    """What `dtype` means to `restride.copy`, which takes more spellings than NumPy."""
    element = resolve(dtype)
    if not element.is_convertible or element.numpy is None:
        raise TypeError(f"restride cannot convert to or from {element}; try a dtype such as 'float32' or 'bfloat16'")
    return element.numpy


def check_shape(shape: object) -> tuple[int, ...]:
    """`shape` as a tuple, if it is one that a tensor can have."""
    if not isinstance(shape, list | tuple) or not all(type(extent) is int and 0 <= extent < 2**63 for extent in shape):
        raise ValueError(f"the shape {shape!r:.100} is not a list of extents from 0 to 2^63 - 1")
    return Layout.contiguous(shape).shape
