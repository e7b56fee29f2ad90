"""`restride.convert_file`."""

import math
import operator
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from restride._files.contents import Contents, numpy_dtype
from restride._files.formats import convertible_format, naming, open_input
from restride._files.output import check_target, write_atomically
from restride._files.overflow import describe_overflows
from restride._files.recipe import Recipe
from restride._files.selection import Selection
from restride._files.sizes import format_size, parse_size
from restride._files.transfer import transfer, write_at

# Smaller blocks would save nothing beside the interpreter's own memory, and cost a system call for every few bytes.
_MIN_MEMORY = 1 << 20
# A conversion may use 150 MiB beyond `memory`. This is what the interpreter and its libraries leave of that.
_FREE_HEADER_MEMORY = 96 << 20


def _left_for_buffers(source: Path, memory: int, header_memory: int) -> int:
    excess = max(0, header_memory - _FREE_HEADER_MEMORY)
    if memory - excess < _MIN_MEMORY:
        needed = math.ceil((excess + _MIN_MEMORY) / 2**20)
        message = f"{source}: its header is too large for {format_size(memory)} of memory; using up to {needed}M"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    return max(memory - excess, _MIN_MEMORY)


def _globs(globs: str | Sequence[str] | None) -> Sequence[str]:
    return [globs] if isinstance(globs, str) else list(globs or ())


def _check_nothing_dropped(source: Path, target: Path, contents: Contents) -> None:
    """Several arrays can be saved into one `.npy` file, and only the first is read."""
    size = source.stat().st_size
    end = max(((tensor.offset or 0) + tensor.nbytes for tensor in contents.tensors), default=size)
    if end < size and target.exists() and target.samefile(source):
        raise ValueError(f"{source}: replacing it would lose the {size - end} bytes after its array; write a new file")


def convert_file(
    source: str | os.PathLike[str],
    target: str | os.PathLike[str],
    *,
    permute: Sequence[int] | None = None,
    rearrange: str | None = None,
    sizes: Mapping[str, int] | None = None,
    order: str = "C",
    dtype: object = None,
    saturate: bool = False,
    memory: float | str = "1G",
    force: bool = False,
    tensors: str | Sequence[str] | None = None,
    exclude: str | Sequence[str] | None = None,
    rank: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> list[str]:
    """Converts between `.npy` and `.safetensors` files of any size, as `restride convert` does.

    `permute` is the result's axes, as in NumPy; `rearrange` is an einops pattern, with `sizes` for the axes it splits.
    `tensors` and `exclude` (globs) and `rank` select what to change; the rest passes through. Without a selection,
    `dtype` changes only the float tensors of a checkpoint. `memory` bounds the buffers, in bytes or as in `"256M"`.
    `progress` is called with the bytes done and the bytes in all.

    The target appears whole or not at all, and replaces a file only with `force`. Each tensor in which finite values
    overflow gets a `RuntimeWarning`. Returns the names of the tensors whose axes, order or dtype changed.
    """
    source, target = Path(source), Path(target)
    budget = max(_MIN_MEMORY, parse_size(memory))
    globs = _globs(tensors)
    if tensors is not None and not globs:
        raise ValueError("tensors is empty, so it selects nothing; pass None for every tensor")
    recipe = Recipe(
        None if permute is None else tuple(map(operator.index, permute)),
        rearrange,
        sizes or {},
        order.upper() if order in ("c", "f") else order,
        None if dtype is None else numpy_dtype(dtype),
        Selection(globs, _globs(exclude), None if rank is None else operator.index(rank)),
        convertible_format(source),
        convertible_format(target),
    )
    with open_input(source) as source_file:
        with naming(source):
            budget = _left_for_buffers(source, budget, recipe.source_format.header_memory(source_file))
            contents = recipe.source_format.read(source_file)
        check_target(target, force)
        _check_nothing_dropped(source, target, contents)
        with naming(source):
            changes = recipe.apply(contents.tensors)
        with naming(target):
            header, offsets = recipe.target_format.lay_out(Contents([c.result for c in changes], contents.metadata))
        moves = {c.source.name: c.move_to(at) for c, at in zip(changes, offsets, strict=True) if c.result.nbytes}
        total = sum(change.result.nbytes for change in changes)
        with write_atomically(target, len(header) + total, force) as target_file:
            write_at(target_file, memoryview(header), 0)
            report = (lambda done: progress(done, total)) if progress else (lambda done: None)
            overflows = transfer(source_file, target_file, list(moves.values()), budget, saturate, report)

    for (name, move), count in zip(moves.items(), overflows, strict=True):
        if count:
            outcome = describe_overflows(count, move.source_dtype, move.target_dtype, saturate)
            warnings.warn(f"tensor {name!r}: {outcome}", RuntimeWarning, stacklevel=2)
    return [change.source.name for change in changes if not change.is_identity]
