"""Times contiguous conversions on one thread and within the cache, against NumPy and ml_dtypes.

    python bench/conversion.py

A kernel that the compiler has stopped vectorising shows here, where a copy of a large array would hide it.
Set RESTRIDE_ISA to time another instruction set.
"""

import timeit
from functools import partial

import ml_dtypes
import numpy as np

import restride

ELEMENTS = 1 << 15
CALLS = 10
REPEATS = 15

FLOATS = [np.float64, np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2]
PAIRS = [
    *((source, np.float32) for source in (np.uint8, np.int16, np.uint16, *FLOATS)),
    *((np.float32, target) for target in (np.uint8, *FLOATS)),
    *((np.uint8, target) for target in (np.int16, np.int64, np.float16, ml_dtypes.bfloat16, np.float64)),
    *((source, np.uint8) for source in (np.int64, np.float64)),
    (np.int64, np.float32),
    (np.float64, np.int64),
    (ml_dtypes.bfloat16, np.float16),
]


def elements_per_nanosecond(call: partial[object]) -> float:
    return ELEMENTS * CALLS / min(timeit.repeat(call, number=CALLS, repeat=REPEATS)) / 1e9


def main() -> None:
    values = np.random.default_rng(0).uniform(0, 255, ELEMENTS).astype(np.float32)
    print(f"{'Elements per nanosecond':32}{'restride':>9}{'NumPy':>8}")
    for source, target in PAIRS:
        src = values.astype(source)
        out = restride.copy(src, dtype=target)
        np.testing.assert_array_equal(out, src.astype(target))
        ours = elements_per_nanosecond(partial(restride.copy, src, out, threads=1))
        theirs = elements_per_nanosecond(partial(np.copyto, out, src, casting="unsafe"))
        print(f"{f'{src.dtype} to {out.dtype}':32}{ours:9.1f}{theirs:8.1f}")


if __name__ == "__main__":
    main()
