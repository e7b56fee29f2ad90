"""Moves tensors from one file to another within a memory budget.

Each block is read, rearranged by `restride.copy`, and handed to a thread that writes it while the next one is read.
Files are never mapped: mapped pages count as resident memory, and a full disk would be a signal, not an error.
"""

import errno
import math
import os
import sys
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

import restride
from restride._files.blocks import Block, Side, blocks, choose_extents
from restride._files.contents import DType
from restride._files.overflow import count_overflows

# One is filled while the other is written.
_WRITE_BUFFERS = 2


@dataclass(frozen=True)
class Move:
    """One tensor's journey. Both sides have the same shape."""

    source: Side
    target: Side
    source_dtype: DType
    target_dtype: DType


def _read_runs(file: IO[bytes], buffer: NDArray[np.uint8], offsets: Sequence[int], length: int) -> None:
    memory, descriptor = buffer.data, file.fileno()
    try:
        if len(offsets) > 1 and sys.platform == "linux":
            for offset in offsets:  # A disk serves many small reads at once far faster than one after another.
                os.posix_fadvise(descriptor, offset, length, os.POSIX_FADV_WILLNEED)
        for index, offset in enumerate(offsets):
            run, done = memory[index * length : (index + 1) * length], 0
            while done < length:
                if not (count := os.preadv(descriptor, [run[done:]], offset + done)):
                    raise OSError(errno.EIO, "it became shorter while it was being read")
                done += count
    except OSError as error:
        raise OSError(error.errno, error.strerror, file.name) from None


def write_at(descriptor: int, data: memoryview, offset: int) -> None:
    while data:
        count = os.pwrite(descriptor, data, offset)
        data, offset = data[count:], offset + count


def _write_runs(descriptor: int, buffer: NDArray[np.uint8], offsets: Sequence[int], length: int) -> None:
    memory = buffer.data
    for index, offset in enumerate(offsets):
        write_at(descriptor, memory[index * length : (index + 1) * length], offset)


def _as_array(buffer: NDArray[np.uint8], side: Side, block: Block, dtype: DType) -> NDArray[Any]:
    return np.ndarray(block.shape, dtype, buffer, strides=side.packed_strides(block.shape))


def _block_extents(moves: Sequence[Move], memory: int) -> list[tuple[int, ...]]:
    """The buffers serve every move, so each takes a fixed share of `memory`."""
    share = memory // (1 + _WRITE_BUFFERS)
    return [choose_extents(m.source, m.target, share // max(m.source.itemsize, m.target.itemsize)) for m in moves]


def _buffer(sides: Sequence[Side], extents: Sequence[tuple[int, ...]]) -> NDArray[np.uint8]:
    sizes = (side.itemsize * math.prod(block) for side, block in zip(sides, extents, strict=True))
    return np.empty(max(sizes, default=0), np.uint8)


def transfer(
    source: IO[bytes], target: int, moves: Sequence[Move], memory: int, saturate: bool, report: Callable[[int], None]
) -> list[int]:
    """Carries out `moves`, telling `report` the bytes produced so far. Returns each one's count of overflows."""
    all_extents = _block_extents(moves, memory)
    incoming = _buffer([move.source for move in moves], all_extents)
    free = [_buffer([move.target for move in moves], all_extents) for _ in range(_WRITE_BUFFERS)]
    writing: deque[tuple[Future[None], NDArray[np.uint8]]] = deque()
    overflows, done = [0] * len(moves), 0

    def finish_oldest_write() -> NDArray[np.uint8]:
        write, buffer = writing.popleft()
        write.result()
        return buffer

    with ThreadPoolExecutor(1) as writer:
        for number, (move, extents) in enumerate(zip(moves, all_extents, strict=True)):
            for block in blocks(move.target, extents):
                _read_runs(source, incoming, move.source.run_offsets(block), move.source.run_bytes(block.shape))
                values = _as_array(incoming, move.source, block, move.source_dtype)
                overflows[number] += count_overflows(values.ravel("K"), move.target_dtype)

                outgoing = free.pop() if free else finish_oldest_write()
                result = _as_array(outgoing, move.target, block, move.target_dtype)
                restride.copy(values, result, saturate=saturate)
                runs = move.target.run_offsets(block), move.target.run_bytes(block.shape)
                writing.append((writer.submit(_write_runs, target, outgoing, *runs), outgoing))
                report(done := done + result.nbytes)
        while writing:
            finish_oldest_write()
    return overflows
