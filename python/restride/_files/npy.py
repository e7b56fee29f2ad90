"""NumPy's `.npy` files, and the `.npz` archives that hold them."""

import io
import math
import os
import struct
import tokenize
import warnings
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy_format

from restride._files.contents import Contents, StoredTensor, check_shape

# Room for records with thousands of fields. Parsing takes some hundred times this much memory.
MAX_HEADER_BYTES = 128 * 1024


class _PickledError(ValueError):
    def __init__(self) -> None:
        super().__init__("it holds pickled Python objects, which restride never loads")


def _read_header_text(stream: IO[bytes], size: int) -> bytes:
    """The header's dictionary. Its length is checked here, because NumPy reads as much as the file claims."""
    if stream.read(len(npy_format.MAGIC_PREFIX)) != npy_format.MAGIC_PREFIX:
        raise ValueError("it does not begin as a .npy file does")
    version = tuple(stream.read(2))
    if version not in ((1, 0), (2, 0), (3, 0)):
        raise ValueError(f"its format version, {version}, is not 1.0, 2.0 or 3.0")
    length = int.from_bytes(stream.read(2 if version == (1, 0) else 4), "little")
    if length > size - stream.tell():
        raise ValueError(f"it is truncated: its header claims {length} bytes, but the whole has {size}")
    if length > MAX_HEADER_BYTES:
        raise ValueError(f"its header has {length} bytes, and the limit is {MAX_HEADER_BYTES}")
    text = stream.read(length)
    # Version 3 differs only in being UTF-8. Escapes spell the same Python literal in a way that version 2 can hold.
    return text.decode().encode("ascii", "backslashreplace") if version == (3, 0) else text


def _read_array(stream: IO[bytes], size: int, name: str) -> StoredTensor:
    """The array in a stream of `size` bytes."""
    text = _read_header_text(stream, size)
    try:
        header = io.BytesIO(struct.pack("<I", len(text)) + text)
        shape, fortran_order, dtype = npy_format.read_array_header_2_0(header, max_header_size=len(text))
    except (ValueError, TypeError, LookupError, SyntaxError, RecursionError, MemoryError, tokenize.TokenError) as error:
        raise ValueError(f"its header is malformed: {error!s:.200}") from None
    if dtype.hasobject:
        raise _PickledError
    if dtype.shape:
        raise ValueError(f"its dtype, {dtype}, is itself an array, which NumPy never writes")
    shape = check_shape(shape)
    offset, nbytes = stream.tell(), math.prod(shape) * dtype.itemsize
    if nbytes > size - offset:
        raise ValueError(f"it is truncated: {dtype} {shape} needs {nbytes} bytes of data, but it has {size - offset}")
    if nbytes < size - offset:
        warnings.warn(f"ignoring {size - offset - nbytes} bytes after the array {name!r}", stacklevel=2)
    return StoredTensor(name, dtype, shape, nbytes, "F" if fortran_order else "C", offset)


def read(file: IO[bytes]) -> Contents:
    return Contents([_read_array(file, os.fstat(file.fileno()).st_size, Path(file.name).stem)])


def header_memory(file: IO[bytes]) -> int:
    """Nothing to speak of: the header is short, and describes one tensor."""
    return 0


def _holds_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bool:
    """NumPy goes by a member's first bytes, whatever its name."""
    if member.filename.endswith(".npy"):
        return True
    with archive.open(member) as stream:
        return stream.read(len(npy_format.MAGIC_PREFIX)) == npy_format.MAGIC_PREFIX


def _read_member(file: IO[bytes], archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> StoredTensor:
    with archive.open(member) as stream:
        tensor = _read_array(stream, member.file_size, member.filename.removesuffix(".npy"))
    if member.compress_type != zipfile.ZIP_STORED or tensor.offset is None:
        return replace(tensor, offset=None)
    local_header = struct.Struct("<26x2H")  # Ends with the lengths of the two fields that follow it.
    lengths = local_header.unpack(os.pread(file.fileno(), local_header.size, member.header_offset))
    return replace(tensor, offset=member.header_offset + local_header.size + sum(lengths) + tensor.offset)


def read_archive(file: IO[bytes]) -> Contents:
    tensors = []
    try:
        with zipfile.ZipFile(file) as archive:
            for member in archive.infolist():
                try:
                    if _holds_array(archive, member):
                        tensors.append(_read_member(file, archive, member))
                except _PickledError as error:
                    warnings.warn(f"skipping {member.filename!r}: {error}", stacklevel=2)
                except ValueError as error:
                    raise ValueError(f"{member.filename!r}: {error}") from None
    except (ValueError, OSError):
        raise
    except Exception as error:  # Each decompressor has a type of its own, and Python may be built without some.
        raise ValueError(f"it is not a readable zip archive: {error}") from None
    return Contents(tensors)


def _header_for(tensor: StoredTensor) -> bytes:
    dtype = np.dtype(tensor.dtype)
    if dtype.isbuiltin == 2:  # A type from outside NumPy, which it would store as anonymous bytes.
        raise ValueError(
            f".npy has no name for {dtype.name}; write a .safetensors file, or convert to a dtype such as float32"
        )
    # Like NumPy, say "C" where both orders are true, as some readers take nothing else.
    fortran_order = not tensor.layout.is_contiguous()
    fields = {"descr": npy_format.dtype_to_descr(dtype), "fortran_order": fortran_order, "shape": tensor.shape}
    header = io.BytesIO()
    try:
        npy_format.write_array_header_1_0(header, fields)
    except ValueError:  # Too long for version 1, or not Latin-1. NumPy offers no writer for version 3.
        magic, text = npy_format.magic(3, 0), repr(fields).encode()
        text += b" " * (-(len(magic) + 4 + len(text) + 1) % npy_format.ARRAY_ALIGN) + b"\n"
        return bytes(magic + struct.pack("<I", len(text)) + text)
    return header.getvalue()


def lay_out(contents: Contents) -> tuple[bytes, list[int]]:
    """The header of a new file with one tensor, and the offset of its data."""
    (tensor,) = contents.tensors
    if isinstance(tensor.dtype, str):
        raise ValueError(f".npy has no name for {tensor.dtype!r}; write a .safetensors file")
    header = _header_for(tensor)
    return header, [len(header)]
