"""NumPy, and any buffer. Results are plain `ndarray`s.

Arrays are read by their own fields, as neither DLPack nor the buffer protocol carries bfloat16, float8 or datetime.
The extension does that unaided for arrays of plain numbers, and calls this module wherever a rule could apply.
"""

import mmap
import os
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from restride import _core
from restride._core import ElementType, Layout, Tensor
from restride._libraries.base import Library


def check_dtype(dtype: np.dtype[Any]) -> None:
    if dtype.hasobject:
        raise TypeError(f"the dtype {dtype} holds Python objects, which cannot be moved as bytes; use NumPy's own copy")
    if dtype.itemsize == 0:
        raise TypeError(f"the dtype {dtype} has no bytes to move")


def _has_gaps(dtype: np.dtype[Any]) -> bool:
    fields = [dtype[name] for name in dtype.names or ()]
    return bool(fields) and sum(field.itemsize for field in fields) < dtype.itemsize


def _has_more_fields(whole: np.dtype[Any], part: np.dtype[Any]) -> bool:
    """Whether `whole`, or a record nested in it, has the fields of `part` and others."""
    names = whole.names or ()
    return set(part.names or ()) < set(names) or any(_has_more_fields(whole[name].base, part) for name in names)


def check_record_destination(array: NDArray[Any]) -> None:
    """Records move whole, so the gaps in `records[["x", "z"]]` would take the other fields with them."""
    base = array.base
    if _has_gaps(array.dtype) and isinstance(base, np.ndarray) and _has_more_fields(base.dtype, array.dtype):
        fields = array.dtype.names
        raise ValueError(f"the destination has only the fields {fields} of its records; copy field by field")


class _Mapping(NamedTuple):
    path: str
    file_start: int  # The address at which the file's first byte would be.


def _mapping_of(array: object) -> _Mapping | None:
    while array is not None:
        base = array.obj if isinstance(array, memoryview) else getattr(array, "base", None)
        if isinstance(array, np.memmap) and isinstance(base, mmap.mmap) and array.filename is not None:
            return _Mapping(os.fspath(array.filename), array.ctypes.data - array.offset)
        array = base
    return None


def _same_file(first: str, second: str) -> bool:
    try:
        return os.path.samefile(first, second)
    except OSError:  # A file can be deleted while it is mapped.
        return first == second


def mapping_distance(first: object, second: object) -> int:
    """What to add to an address in the first array to reach the same byte in the second; 0 unless they map one file."""
    a, b = _mapping_of(first), _mapping_of(second)
    return b.file_start - a.file_start if a and b and _same_file(a.path, b.path) else 0


def _as_ndarray(array: Any) -> NDArray[Any]:
    if isinstance(array, np.ndarray):
        if (masked := sys.modules.get("numpy.ma")) and isinstance(array, masked.MaskedArray):
            raise TypeError("a masked array would lose its mask; pass array.filled(), or array.data and array.mask")
        return array
    if isinstance(array, np.generic):
        scalar = np.asarray(array)
        scalar.flags.writeable = False
        return scalar
    try:
        buffer = memoryview(array)
    except TypeError:
        kind = type(array).__name__
        raise TypeError(f"expected an array, a DLPack producer or a buffer, not {kind}; try numpy.asarray") from None
    return np.asarray(buffer)


class _NumPy(Library):
    def view(self, array: Any) -> Tensor:
        return _core.import_ndarray(_as_ndarray(array))

    def allocate(self, like: Any, layout: Layout, dtype: ElementType) -> tuple[NDArray[Any], Tensor]:
        result = _core.allocate_ndarray(layout, dtype)
        return result, _core.import_ndarray(result)

    def alias(self, array: Any, tensor: Tensor) -> object:
        return np.asarray(tensor)


NUMPY = _NumPy()
