"""Chooses a file's format by its suffix, and opens it."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from restride._files import npy, safetensors
from restride._files.contents import Contents


@dataclass(frozen=True)
class Format:
    header_memory: Callable[[IO[bytes]], int]
    read: Callable[[IO[bytes]], Contents]
    lay_out: Callable[[Contents], tuple[bytes, list[int]]]


NPY = Format(npy.header_memory, npy.read, npy.lay_out)
SAFETENSORS = Format(safetensors.header_memory, safetensors.read, safetensors.lay_out)
_CONVERTIBLE = {".npy": NPY, ".safetensors": SAFETENSORS}
_READERS = {suffix: known.read for suffix, known in _CONVERTIBLE.items()} | {".npz": npy.read_archive}


def convertible_format(path: Path) -> Format:
    if path.suffix.lower() not in _CONVERTIBLE:
        raise ValueError(f"{path}: conversion takes files that end in {' or '.join(_CONVERTIBLE)}")
    return _CONVERTIBLE[path.suffix.lower()]


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Adds the file's name to an error that gives only the cause."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), error.filename or str(path)) from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def open_input(path: Path) -> IO[bytes]:
    if not stat.S_ISREG(os.stat(path).st_mode):  # Before opening it, which waits for ever on a pipe.
        raise ValueError(f"{path}: it is not a regular file")
    return open(path, "rb")


def read_contents(path: Path) -> Contents:
    """The validated header of a file in any format, archives included."""
    with open_input(path) as file, naming(path):
        if path.suffix.lower() not in _READERS:
            raise ValueError(f"the name must end in one of {', '.join(_READERS)}")
        return _READERS[path.suffix.lower()](file)
