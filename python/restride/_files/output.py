"""Writes a file so that it appears whole or not at all."""

import errno
import os
import secrets
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def check_target(target: Path, force: bool) -> None:
    if target.exists() and not target.is_file():
        raise ValueError(f"{target}: it exists, and is not a regular file")
    if os.path.lexists(target) and not force:
        raise FileExistsError(errno.EEXIST, "it already exists; use --force to replace it", str(target))


def _reserve(file: int, size: int) -> None:
    """Finds a full disk before the work, and keeps the file in one piece however scattered the writes are."""
    if sys.platform == "linux":
        try:
            os.posix_fallocate(file, 0, size)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.EOPNOTSUPP):
                raise


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Not every folder that can be written can be opened or synced.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def write_atomically(target: Path, size: int, force: bool) -> Iterator[int]:
    """The descriptor of a new file beside `target`, which takes its name once the body has ended and it is on disk."""
    partial = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.partial")
    try:
        with open(partial, "xb", buffering=0) as file:
            with suppress(OSError):  # There may be no old target, or no permissions on this file system.
                os.fchmod(file.fileno(), stat.S_IMODE(target.stat().st_mode))
            _reserve(file.fileno(), size)
            yield file.fileno()
            os.fsync(file.fileno())
        check_target(target, force)  # One may have appeared meanwhile.
        os.replace(partial, target)
    except OSError as error:
        name = target if error.filename in (None, str(partial)) else error.filename
        raise OSError(error.errno, error.strerror, str(name)) from None
    finally:
        with suppress(OSError):
            partial.unlink()
    _sync_folder(target.parent)
