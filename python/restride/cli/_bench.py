"""`restride bench`."""

import argparse
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import restride
from restride._files.sizes import counted, format_size
from restride.cli._terminal import print_table

SUMMARY = "time a few everyday conversions against NumPy and memcpy"
EXAMPLES = """examples:
  restride bench
  RESTRIDE_NUM_THREADS=1 restride bench"""

# Each time is the best of at least this many runs, and of as many more as fit in this long.
_MIN_RUNS = 3
_SECONDS = 0.2


class _Case(NamedTuple):
    name: str
    shape: tuple[int, ...]
    axes: tuple[int, ...]
    dtype: str
    result_dtype: str


_CASES = (
    _Case("matrix transpose", (4000, 4000), (1, 0), "float32", "float32"),
    _Case("images, HWC to CHW", (16, 1080, 1920, 3), (0, 3, 1, 2), "uint8", "uint8"),
    _Case("images, to float32 CHW", (128, 224, 224, 3), (0, 3, 1, 2), "uint8", "float32"),
    _Case("features, to channels-last", (32, 256, 56, 56), (0, 2, 3, 1), "float16", "float16"),
    _Case("attention heads", (16, 1024, 32, 64), (0, 2, 1, 3), "float16", "float16"),
    _Case("volume, Fortran to C order", (300, 320, 340), (2, 1, 0), "uint16", "uint16"),
)


def configure(parser: argparse.ArgumentParser) -> None:
    """It has no options."""


def _best_seconds(work: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < _MIN_RUNS or sum(times) < _SECONDS:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def _memcpy_seconds(nbytes: int) -> float:
    """On as many threads as restride has. NumPy hands dense bytes to the C library, and releases the GIL."""
    threads = restride.get_num_threads()
    sources, targets = (np.array_split(np.ones(nbytes, np.uint8), threads) for _ in range(2))
    with ThreadPoolExecutor(threads) as pool:
        return _best_seconds(lambda: list(pool.map(np.copyto, targets, sources)))


def _measure(case: _Case) -> list[str]:
    values = np.random.default_rng(0).integers(0, 256, math.prod(case.shape), np.uint8)
    source: NDArray[Any] = values.astype(case.dtype).reshape(case.shape).transpose(case.axes)
    ours, theirs = (np.empty(source.shape, case.result_dtype) for _ in range(2))
    seconds = _best_seconds(lambda: restride.copy(source, ours))
    numpy_seconds = _best_seconds(lambda: np.copyto(theirs, source))
    if not np.array_equal(ours.view(np.uint8), theirs.view(np.uint8)):
        raise AssertionError(f"restride and NumPy disagree on {case}")
    times = seconds, numpy_seconds, _memcpy_seconds((source.nbytes + ours.nbytes) // 2)
    speedup = f"{numpy_seconds / seconds:.1f}x"
    return [case.name, format_size(ours.nbytes), *(f"{1000 * each:.1f} ms" for each in times), speedup]


def run(options: argparse.Namespace) -> int:
    print(f"restride and memcpy use {counted(restride.get_num_threads(), 'thread')}; NumPy always uses 1.", flush=True)
    heading = ["conversion", "result", "restride", "NumPy", "memcpy", "over NumPy"]
    print_table([heading, *map(_measure, _CASES)], right_aligned=range(1, len(heading)))
    return 0
