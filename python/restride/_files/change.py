"""What happens to one tensor: its new shape and type, and the move that gives them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

import restride
from restride import _core
from restride._files.blocks import Side
from restride._files.contents import DType, StoredTensor
from restride._files.transfer import Move

_BYTE = np.dtype(np.uint8)


class Axis(NamedTuple):
    """An axis that both tensors have, perhaps as part of one of theirs. One step along it is `step` along that one."""

    extent: int
    source_axis: int
    source_step: int
    result_axis: int
    result_step: int


def _permuted(shape: tuple[int, ...], axes: Sequence[int]) -> tuple[tuple[int, ...], list[Axis]]:
    if len(axes) != len(shape):
        raise ValueError(f"it has {len(shape)} axes, {shape}, but the permutation {tuple(axes)} has {len(axes)}")
    result = restride.Layout.contiguous(shape).permute(axes).shape
    return result, [Axis(shape[axis], axis, 1, place, 1) for place, axis in enumerate(axes)]


@dataclass(frozen=True)
class Change:
    source: StoredTensor
    result: StoredTensor
    axes: Sequence[Axis]

    @classmethod
    def of(
        cls,
        source: StoredTensor,
        permute: Sequence[int] | None = None,
        pattern: str | None = None,
        sizes: Mapping[str, int] | None = None,
        order: str = "C",
    ) -> "Change":
        if pattern is None:
            shape, axes = _permuted(source.shape, range(len(source.shape)) if permute is None else permute)
        else:
            shape, parts = _core.bind_pattern(source.shape, pattern, dict(sizes or {}))
            axes = [Axis(*part) for part in parts]
        return cls(source, replace(source, shape=shape, order=order, offset=None), axes)

    @property
    def is_identity(self) -> bool:
        in_place = all(a.source_axis % len(self.source.shape) == a.result_axis for a in self.axes if a.extent > 1)
        same_steps = all(axis.source_step == axis.result_step for axis in self.axes)
        return in_place and same_steps and self.result == replace(self.source, offset=None)

    def converted(self, dtype: DType) -> "Change":
        if dtype != self.source.dtype:
            restride.copy(np.zeros(1, self.source.dtype), np.zeros(1, dtype))  # Refuses now what it would refuse later.
        nbytes = math.prod(self.result.shape) * dtype.itemsize
        return replace(self, result=replace(self.result, dtype=dtype, nbytes=nbytes))

    def move_to(self, offset: int) -> Move:
        """The move that puts the result, which must not be empty, at `offset` in the target."""
        assert self.source.offset is not None
        source_strides, result_strides = self.source.layout.strides, self.result.layout.strides
        axes = [
            (extent, source_strides[source_axis] * source_step, result_strides[result_axis] * result_step)
            for extent, source_axis, source_step, result_axis, result_step in self.axes
        ]
        source_dtype, result_dtype = self.source.dtype, self.result.dtype
        if isinstance(source_dtype, str) or isinstance(result_dtype, str):
            axes, source_dtype, result_dtype = [(self.source.nbytes, 1, 1)], _BYTE, _BYTE
        elif source_dtype == result_dtype:
            # An element that stays as it is becomes an axis of bytes, so it may be of any kind, and larger than memory.
            width = source_dtype.itemsize
            axes = [(extent, a * width, b * width) for extent, a, b in axes] + [(width, 1, 1)]
            source_dtype = result_dtype = _BYTE
        shape, source_steps, result_steps = zip(*[axis for axis in axes if axis[0] > 1] or [(1, 1, 1)], strict=True)
        return Move(
            Side(self.source.offset, source_dtype.itemsize, shape, source_steps),
            Side(offset, result_dtype.itemsize, shape, result_steps),
            source_dtype,
            result_dtype,
        )
