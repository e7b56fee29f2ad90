"""The many spellings of an element type."""

import functools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from restride._core import ElementType

# PyTorch's other names for its types, where NumPy would read them differently or not at all.
_TORCH_ALIASES = {"torch.float": "float32", "torch.int": "int32", "torch.cfloat": "complex64"}


@functools.lru_cache(maxsize=256)
def numpy_dtype_named(name: str) -> np.dtype[Any] | None:
    """NumPy's reading of a name, if it has one."""
    try:
        return np.dtype(name)
    except (TypeError, ValueError, SyntaxError):
        import ml_dtypes  # Only for those who use its types: it is slow to import.

        scalar = getattr(ml_dtypes, name, None)
        return np.dtype(scalar) if isinstance(scalar, type) and issubclass(scalar, np.generic) else None


@functools.lru_cache(maxsize=256)
def _named(name: str) -> ElementType:
    name = re.sub(r"^(torch|numpy|np|jax\.numpy|jnp|ml_dtypes)\.", "", _TORCH_ALIASES.get(name, name))
    # Where both read a name as a number type, NumPy's reading wins: "i8" has 8 bytes. But "f16" is float16.
    dtype = numpy_dtype_named(name)
    as_numpy = None if dtype is None else ElementType.of(dtype)
    if as_numpy is not None and as_numpy.is_convertible:
        return as_numpy
    if (element := ElementType.parse(name) or as_numpy) is None:
        raise TypeError(f"dtype {name!r} is not known; try a name such as 'float32', 'bfloat16' or 'uint8'")
    return element


def resolve(spec: Any) -> ElementType:
    """Reads a `dtype` argument."""
    if isinstance(spec, str):
        return _named(spec)
    if type(spec).__module__ == "torch":
        return _named(str(spec))
    return ElementType.of(np.dtype(spec))


# For names, scalar types and PyTorch's dtypes, which always mean the same.
recall = functools.lru_cache(maxsize=256)(resolve)


def to_numbers(values: Sequence[Any]) -> NDArray[np.float64]:
    """Reads a `scale` or `shift` that was written as a list."""
    numbers = np.asarray(values)
    if numbers.dtype.kind != "f" and not np.can_cast(numbers.dtype, np.float64, "same_kind"):
        raise TypeError(f"scale and shift must hold real numbers, not {numbers.dtype}")
    return numbers.astype(np.float64, copy=False)
