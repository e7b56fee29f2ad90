"""Random arrays, bit-for-bit comparison, and running code in a fresh interpreter."""

import math
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np


def random_array(rng, shape, dtype=np.float32):
    """Random bytes, so that no misplaced element can pass by luck."""
    dtype = np.dtype(dtype)
    return rng.integers(0, 256, math.prod(shape) * dtype.itemsize, np.uint8).view(dtype).reshape(shape)


def random_shape(rng, max_rank=4, max_extent=6):
    return tuple(int(n) for n in rng.integers(1, max_extent + 1, rng.integers(0, max_rank + 1)))


def random_strided(rng, shape, dtype=np.float32):
    """Returns some storage, and a view of it with that shape whose axes are permuted, stepped and reversed."""
    axes = rng.permutation(len(shape))
    steps = rng.choice([1, 1, 1, 2, -1, -2], len(shape))
    storage = random_array(rng, [shape[axis] * abs(step) for axis, step in zip(axes, steps, strict=True)], dtype)
    return storage, storage[(*(slice(None, None, step) for step in steps), ...)].transpose(np.argsort(axes))


def random_key(rng, shape):
    """A valid basic index that gives an array, even at rank 0."""

    def item(extent):
        if extent and rng.random() < 0.25:
            return int(rng.integers(-extent, extent))
        start, stop = (None if rng.random() < 0.7 else int(rng.integers(-extent - 2, extent + 3)) for _ in "ab")
        return slice(start, stop, int(rng.choice([1, 1, 2, 3, -1, -2])))

    first, last = sorted(rng.integers(0, len(shape) + 1, 2))
    key = [*map(item, shape[:first]), ..., *map(item, shape[last:])]
    if rng.random() < 0.2:
        key.insert(rng.integers(len(key) + 1), None)
    return tuple(key)


def address(array):
    return array.__array_interface__["data"][0]


def assert_same_bits(actual, expected):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert actual.tobytes() == expected.tobytes()


def significant_strides(shape, strides):
    """Those that are ever stepped along; NumPy is free to choose the others."""
    return [stride for extent, stride in zip(shape, strides, strict=True) if extent > 1 and 0 not in shape]


def run_python(*arguments, **environment):
    """Runs code or a script to a clean exit, with no thread settings but those given, and returns what it printed."""
    if isinstance(arguments[0], str):
        arguments = ("-c", textwrap.dedent(arguments[0]), *arguments[1:])
    env = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(Path(__file__).parent), env.get("PYTHONPATH")]))
    done = subprocess.run(
        [sys.executable, *arguments], env=env | environment, capture_output=True, text=True, timeout=300, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def asks_for_huge_pages(location):
    """Whether the kernel was given that advice for the mapping that holds an address."""
    inside = False
    for line in Path("/proc/self/smaps").read_text().splitlines():
        first = line.split()[0]
        if not first.endswith(":"):
            begin, end = (int(bound, 16) for bound in first.split("-"))
            inside = begin <= location < end
        elif inside and first == "VmFlags:":
            return "hg" in line.split()
    raise LookupError(hex(location))


HAS_HUGE_PAGES = Path("/sys/kernel/mm/transparent_hugepage").exists()
