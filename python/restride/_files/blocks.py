"""Cuts a copy between two dense layouts into boxes that are long runs of bytes in both files."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

# A block stops growing once it has both. More would make disks no faster, and leave less writing to overlap reading.
_AMPLE_RUN_BYTES = 1 << 20
_AMPLE_BLOCK_BYTES = 16 << 20


class Block(NamedTuple):
    start: tuple[int, ...]
    shape: tuple[int, ...]


@dataclass(frozen=True)
class Side:
    """Where a dense tensor's elements lie in one file."""

    offset: int
    itemsize: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @property
    def fastest_first(self) -> list[int]:
        return sorted(range(len(self.shape)), key=self.strides.__getitem__)

    def run_axes(self, extents: Sequence[int]) -> list[int]:
        """The axes along which a block of these extents is unbroken: the whole ones, and one more."""
        axes = self.fastest_first
        whole = sum(1 for _ in itertools.takewhile(lambda axis: extents[axis] == self.shape[axis], axes))
        return axes[: whole + 1]

    def run_bytes(self, extents: Sequence[int]) -> int:
        return self.itemsize * math.prod(extents[axis] for axis in self.run_axes(extents))

    def run_offsets(self, block: Block) -> list[int]:
        """Where in the file each of the block's runs starts, ascending."""
        steps = np.array([sum(index * stride for index, stride in zip(block.start, self.strides, strict=True))])
        for axis in self.fastest_first[len(self.run_axes(block.shape)) :]:
            steps = np.add.outer(np.arange(block.shape[axis]) * self.strides[axis], steps).ravel()
        offsets: list[int] = (self.offset + steps * self.itemsize).tolist()
        return offsets

    def packed_strides(self, extents: Sequence[int]) -> list[int]:
        """The byte strides of a block whose runs lie end to end in memory."""
        strides, stride = [0] * len(extents), self.itemsize
        for axis in self.fastest_first:
            strides[axis] = stride
            stride *= extents[axis]
        return strides


def choose_extents(source: Side, target: Side, max_elements: int) -> tuple[int, ...]:
    """Starts from one element, and keeps lengthening the runs of whichever side has the shorter ones."""
    shape = source.shape
    extents = [1] * len(shape)
    while tuple(extents) != shape:
        side = min(target, source, key=lambda side: side.run_bytes(extents))
        elements = math.prod(extents)
        if side.run_bytes(extents) >= _AMPLE_RUN_BYTES and elements * side.itemsize >= _AMPLE_BLOCK_BYTES:
            break
        axis = side.run_axes(extents)[-1]
        grown = min(2 * extents[axis], shape[axis], max_elements * extents[axis] // elements)
        if grown <= extents[axis]:
            break
        extents[axis] = grown
    # As many blocks, but of even size, so that the last one along an axis is no sliver.
    return tuple(-(-whole // -(-whole // extent)) for whole, extent in zip(shape, extents, strict=True))


def blocks(side: Side, extents: Sequence[int]) -> Iterator[Block]:
    """Blocks that tile the tensor, in the order in which `side` stores them."""
    counts = [-(-whole // extent) for whole, extent in zip(side.shape, extents, strict=True)]
    for number in range(math.prod(counts)):
        start, rest = [0] * len(counts), number
        for axis in side.fastest_first:
            rest, index = divmod(rest, counts[axis])
            start[axis] = index * extents[axis]
        shape = (min(extent, whole - first) for extent, whole, first in zip(extents, side.shape, start, strict=True))
        yield Block(tuple(start), tuple(shape))
