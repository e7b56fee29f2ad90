"""A case, with its arrays in memory."""

import mmap
from dataclasses import dataclass

import ml_dtypes  # noqa: F401  (registers bfloat16 and the float8 names with NumPy)
import numpy as np
from cases import Case

CACHE_LINE = 64
# The elements after each row of a padded destination.
PADDING = 5


@dataclass
class Job:
    base: np.ndarray
    index: tuple[slice, ...]
    axes: tuple[int, ...]
    view: np.ndarray
    out: np.ndarray
    threads: int

    @property
    def flipped_axes(self) -> list[int]:
        return [axis for axis, part in enumerate(self.index) if (part.step or 1) < 0]

    @property
    def bytes_moved(self) -> int:
        return bytes_touched(self.view) + bytes_touched(self.out)


def bytes_touched(array: np.ndarray) -> int:
    """Gaps shorter than a cache line count."""
    run, runs = array.itemsize, 1
    for stride, extent in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if runs == 1 and stride - run < CACHE_LINE:
            run += (extent - 1) * stride
        else:
            runs *= extent
    return run * runs


def allocate(shape: tuple[int, ...], dtype: np.dtype, skew: int, huge_pages: bool) -> np.ndarray:
    """A paged-in array that starts `skew` bytes past a page boundary."""
    pages = mmap.mmap(-1, skew + int(np.prod(shape)) * dtype.itemsize, flags=mmap.MAP_PRIVATE)
    pages.madvise(mmap.MADV_HUGEPAGE if huge_pages else mmap.MADV_NOHUGEPAGE)
    raw = np.frombuffer(pages, np.uint8)
    raw[...] = 1
    return raw[skew:].view(dtype).reshape(shape)


def make_job(case: Case, threads: int, skew: int, huge_pages: bool, destination: str = "dense") -> Job:
    def numbers(text: str) -> tuple[int, ...]:
        return tuple(int(word) for word in text.split(","))

    def part(text: str) -> slice:
        if ":" not in text:
            raise ValueError(f"the index {case['index']!r} must have only slices, and {text!r} is none")
        return slice(*(int(word) if word else None for word in text.split(":")))

    base = allocate(numbers(case["shape"]), np.dtype(case["dtype"]), skew, huge_pages)
    period = np.random.default_rng(0).integers(0, 250, 1_000_003).astype(np.float32)
    flat = base.reshape(-1)
    for start in range(0, flat.size, period.size):
        flat[start : start + period.size] = period[: flat.size - start]
    index = () if case["index"] == "-" else tuple(map(part, case["index"].split(",")))
    axes = tuple(range(base.ndim)) if case["axes"] == "-" else numbers(case["axes"])
    view = base[index].transpose(axes)
    to = base.dtype if case["to"] == "-" else np.dtype(case["to"])
    *outer, row = view.shape
    step, padding = {"dense": (1, 0), "padded": (1, PADDING), "stepped": (2, 0)}[destination]
    out = allocate((*outer, row * step + padding), to, skew, huge_pages)[..., : row * step : step]
    return Job(base, index, axes, view, out, threads)
