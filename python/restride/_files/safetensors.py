"""`.safetensors` files: an 8-byte length, a JSON header, and the little-endian, row-major data with no gaps.

The library validates them, but tells no offsets and cannot write in blocks, so the header is handled here too.
"""

import json
import math
import os
from collections import Counter
from typing import IO

import ml_dtypes
import numpy as np
import safetensors

from restride._files.contents import Contents, DType, StoredTensor, check_shape

MAX_HEADER_BYTES = 100_000_000  # The library's own limit.

# Measured on CPython, and rounded up. Too little breaks the bound on memory, and too much shrinks the buffers.
_MEMORY_PER_BYTE = 10
_MEMORY_PER_VALUE = 160

_SCAN_BYTES = 1 << 20
_LENGTH_BYTES = 8
_METADATA_KEY = "__metadata__"
_DTYPES: dict[str, DType] = {
    "BOOL": np.dtype(np.bool_),
    **{f"{kind.upper()}{8 * size}": np.dtype(f"<{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)},
    **{f"F{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
    "BF16": np.dtype(ml_dtypes.bfloat16),
    "F8_E4M3": np.dtype(ml_dtypes.float8_e4m3fn),
    "F8_E5M2": np.dtype(ml_dtypes.float8_e5m2),
    "C64": np.dtype("<c8"),
}
_DTYPE_NAMES = {dtype: name for name, dtype in _DTYPES.items()}


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """`json` and the library would both keep the last of two entries, and drop the other unseen."""
    entries = dict(pairs)
    if len(entries) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"it repeats the key {key!r:.100}")
    return entries


def _read_length(file: IO[bytes]) -> int:
    """The header's length, leaving the file at its text."""
    size = os.fstat(file.fileno()).st_size
    file.seek(0)
    length = int.from_bytes(file.read(_LENGTH_BYTES), "little")
    if _LENGTH_BYTES + length > size:
        raise ValueError(f"it is truncated, or not safetensors: its header claims {length} bytes of the file's {size}")
    if length > MAX_HEADER_BYTES:
        raise ValueError(f"its header has {length} bytes, and the limit is {MAX_HEADER_BYTES}")
    return length


def header_memory(file: IO[bytes]) -> int:
    """The most that a conversion holds on account of the header, judged without parsing it."""
    length = _read_length(file)
    pieces = (file.read(min(_SCAN_BYTES, length - start)) for start in range(0, length, _SCAN_BYTES))
    values = sum(piece.count(mark) for piece in pieces for mark in b",:[{")
    return _MEMORY_PER_BYTE * length + _MEMORY_PER_VALUE * values


def _read_header(file: IO[bytes]) -> dict[str, object]:
    length = _read_length(file)
    try:
        header = json.loads(file.read(length).decode(), object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"its header is not valid JSON: {error}") from None
    if not isinstance(header, dict):
        raise ValueError("its header is not a JSON object")
    return header


def _read_entry(name: str, entry: object, data_start: int) -> StoredTensor:
    match entry:
        case {"dtype": str(dtype_name), "shape": shape, "data_offsets": [int(begin), int(end)]} if 0 <= begin <= end:
            dtype = _DTYPES.get(dtype_name, dtype_name)
            shape = check_shape(shape)
            if not isinstance(dtype, str) and (needed := math.prod(shape) * dtype.itemsize) != end - begin:
                raise ValueError(f"{dtype.name} {shape} needs {needed} bytes, but its offsets span {end - begin}")
            return StoredTensor(name, dtype, shape, end - begin, offset=data_start + begin)
    raise ValueError("it needs a dtype, a shape and two ascending data_offsets")


def _check_coverage(tensors: list[StoredTensor], data_start: int, size: int) -> None:
    end = data_start
    for tensor in tensors:
        if tensor.offset != end:
            raise ValueError(f"the data of {tensor.name!r} starts at byte {tensor.offset}, where {end} was due")
        end += tensor.nbytes
    if end != size:
        fault = "it is truncated" if end > size else "it has bytes that belong to no tensor"
        raise ValueError(f"{fault}: its header describes {end} bytes, and the file has {size}")


def _check_with_library(path: str) -> None:
    try:
        safetensors.safe_open(path, "numpy")
    except safetensors.SafetensorError as error:
        if "unknown variant" not in str(error):  # A dtype that is newer than the library is no fault of the file.
            raise ValueError(f"safetensors refuses it: {error!s:.200}") from None


def read(file: IO[bytes]) -> Contents:
    """The tensors, in the order of their data."""
    size = os.fstat(file.fileno()).st_size
    header = _read_header(file)
    data_start = file.tell()
    metadata = header.pop(_METADATA_KEY, None)
    if metadata is not None and not (isinstance(metadata, dict) and all(type(v) is str for v in metadata.values())):
        raise ValueError("its metadata is not a map from text to text")
    tensors = []
    for name, entry in header.items():
        try:
            tensors.append(_read_entry(name, entry, data_start))
        except ValueError as error:
            raise ValueError(f"tensor {name!r}: {error}") from None
    tensors.sort(key=lambda tensor: (tensor.offset, tensor.nbytes))
    _check_coverage(tensors, data_start, size)
    _check_with_library(file.name)
    return Contents(tensors, metadata)


def _dtype_name(tensor: StoredTensor) -> str:
    if isinstance(tensor.dtype, str):
        return tensor.dtype
    if tensor.dtype not in _DTYPE_NAMES:
        raise ValueError(f"safetensors has no type for {tensor.dtype_name} ({tensor.name!r}); write a .npy file")
    return _DTYPE_NAMES[tensor.dtype]


def _element_bytes(tensor: StoredTensor) -> int:
    if isinstance(tensor.dtype, str):
        return tensor.nbytes // max(1, math.prod(tensor.shape))
    return tensor.dtype.itemsize


def lay_out(contents: Contents) -> tuple[bytes, list[int]]:
    """The header of a new file, and the offset of each tensor's data. Widest types go first, so all are aligned."""
    header: dict[str, object] = {} if contents.metadata is None else {_METADATA_KEY: contents.metadata}
    begins, end = {}, 0
    for tensor in sorted(contents.tensors, key=_element_bytes, reverse=True):
        if tensor.name == _METADATA_KEY:
            raise ValueError(f"safetensors reserves the name {_METADATA_KEY}; rename the input")
        begins[tensor.name] = end
        offsets = [end, end := end + tensor.nbytes]
        header[tensor.name] = {"dtype": _dtype_name(tensor), "shape": tensor.shape, "data_offsets": offsets}
    text = json.dumps(header, separators=(",", ":"), ensure_ascii=False).encode()
    text += b" " * (-len(text) % 8)
    prefix = len(text).to_bytes(_LENGTH_BYTES, "little") + text
    return prefix, [len(prefix) + begins[tensor.name] for tensor in contents.tensors]
