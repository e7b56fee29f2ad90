"""Counts and describes the finite values that a conversion cannot keep in range."""

import functools
import math
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

import restride
from restride._files.contents import DType, is_float
from restride._files.sizes import counted

# Elements looked at together: enough to hide the cost of a call, few enough to stay in cache.
_CHUNK = 1 << 17


def _component(dtype: DType) -> DType:
    return np.empty(0, dtype).real.dtype if dtype.kind == "c" else dtype


@functools.cache
def _range(dtype: DType) -> tuple[float, float]:
    """The least and greatest finite values, exactly."""
    if dtype.kind == "b":
        return 0, 1
    if dtype.kind in "iu":
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    largest = float(ml_dtypes.finfo(dtype.type).max)  # type: ignore[no-untyped-call, unused-ignore]
    return -largest, largest


def _count(values: NDArray[Any], target: DType) -> int:
    low, high = _range(target)
    if low <= values.min().item() and values.max().item() <= high:
        return 0
    if is_float(target):  # Only the conversion itself knows which values round back into range.
        lost = ~np.isfinite(restride.copy(restride.copy(values, dtype=target), dtype="float32"))
    elif is_float(values.dtype):  # Both limits are powers of two, or zero, so they are exact as floats.
        whole = np.trunc(restride.copy(values, dtype="float64"))
        lost = (whole < float(low)) | (whole >= float(high + 1))
    else:
        own_low, own_high = _range(values.dtype)
        lost = (values < max(low, own_low)) | (values > min(high, own_high))
    return int(np.count_nonzero(lost & np.isfinite(values)))


def count_overflows(values: NDArray[Any], target: DType) -> int:
    """How many numbers in the flat array `values` are finite and beyond the range of `target`."""
    source, target = _component(values.dtype), _component(target)
    (source_low, source_high), (low, high) = _range(source), _range(target)
    if target.kind == "b" or (low <= source_low and source_high <= high):
        return 0
    # NumPy is quick only on its own types, in the machine's byte order.
    quick = np.dtype(np.float32) if is_float(source) and source.itemsize < 4 else source.newbyteorder("=")
    chunks = np.array_split(values.view(source), math.ceil(values.size / _CHUNK))
    return sum(_count(chunk if source == quick else restride.copy(chunk, dtype=quick), target) for chunk in chunks)


def describe_overflows(count: int, source: DType, target: DType, saturate: bool) -> str:
    if saturate or (target.kind in "iu" and is_float(source)):
        outcome = "clamped"
    else:
        outcome = f"{'wrapped' if target.kind in 'iu' else 'now infinite or NaN'}; --saturate would clamp"
    return f"{counted(count, 'finite value')} overflowed {target.name} ({outcome})"
