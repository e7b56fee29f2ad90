"""Times `restride.permute_inplace`, with its peak memory, against fastremap and NumPy's out-of-place copy.

    python bench/permute_inplace.py [CASE]...

Needs `fastremap`, Linux and about 1.2 GB. Each figure comes from a process of its own, so that its peak is its own.
"""

import argparse
import math
import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import fastremap
import numpy as np
from numpy.typing import NDArray

import restride

MIB = 1 << 20
MOST_REPEATS = 5
# Repeats stop once they have taken this long in all.
ENOUGH_SECONDS = 1.5

Array = NDArray[Any]
Axes = tuple[int, ...]


class Case(NamedTuple):
    dtype: str
    shape: tuple[int, ...]
    axes: Axes


CASES = {
    "cube": Case("float32", (512, 512, 512), (2, 1, 0)),
    "prime-volume": Case("float32", (1021, 769, 131), (2, 1, 0)),
    "prime-matrix": Case("float32", (10007, 7919), (1, 0)),
    "thin": Case("uint8", (30000001, 3), (1, 0)),
    "qubits": Case("complex64", (2,) * 24, tuple(np.random.default_rng(0).permutation(24).tolist())),
    "qubit-bytes": Case("uint8", (2,) * 24, tuple(np.random.default_rng(1).permutation(24).tolist())),
}

METHODS: dict[str, Callable[[Array, Axes], Array]] = {
    "restride": restride.permute_inplace,
    "numpy": lambda array, axes: np.ascontiguousarray(array.transpose(axes)),
    "fastremap": lambda array, axes: fastremap.ascontiguousarray(array.transpose(axes)),
}


def peak_memory() -> int:
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024


def random_array(case: Case, random: np.random.Generator) -> Array:
    """Filled a block at a time, so that no temporary raises the peak."""
    array = np.empty(case.shape, case.dtype)
    data = array.reshape(-1).view(np.uint8)
    block = np.frombuffer(random.bytes(100_003), np.uint8)
    for start in range(0, data.size, block.size):
        np.add(block[: data.size - start], random.integers(256, dtype=np.uint8), out=data[start : start + block.size])
    return array


def measure(case: Case, method: str) -> tuple[float, int]:
    """The best time in seconds, and how far memory rose above the array, in bytes."""
    random = np.random.default_rng(0)
    array = random_array(case, random)
    samples = tuple(random.integers(case.shape[axis], size=1000) for axis in case.axes)
    before = peak_memory()
    times: list[float] = []
    while len(times) < MOST_REPEATS and sum(times) < ENOUGH_SECONDS:
        expected = array.transpose(case.axes)[samples].tobytes()
        start = time.perf_counter()
        result = METHODS[method](array, case.axes)
        times.append(time.perf_counter() - start)
        if not result.flags.c_contiguous or result[samples].tobytes() != expected:
            raise SystemExit(f"{method} gave a wrong result for {case}")
        del result
    return min(times), peak_memory() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}; all by default")
    names = parser.parse_args().cases or list(CASES)
    if unknown := set(names) - set(CASES):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")

    print(f"{restride.get_num_threads()} threads; time, and peak memory beyond the array")
    for name in names:
        case = CASES[name]
        size = math.prod(case.shape) * np.dtype(case.dtype).itemsize
        print(f"{name}: {case.dtype}, {size / MIB:.0f} MiB; restride promises under {0.05 * size / MIB + 16:.1f} MiB")
        times = {}
        for method in METHODS:
            if method == "fastremap" and case.axes != tuple(reversed(range(len(case.axes)))):
                continue  # It can only reverse the axes.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                times[method], extra = process.submit(measure, case, method).result()
            ratio = times[method] / times["restride"]
            print(f"  {method:10}{1000 * times[method]:8.0f} ms{ratio:7.1f}x{extra / MIB:9.1f} MiB", flush=True)


if __name__ == "__main__":
    main()
