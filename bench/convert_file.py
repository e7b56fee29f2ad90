"""Times `restride convert` reversing the axes of a large .npy file, against `cp` followed by `sync`.

    python bench/convert_file.py FOLDER [--shape 1024,1024,1024] [--memory 256M] [--cold]

FOLDER, which should be on a real disk, needs room for two such float32 files. Linux only.
"""

import argparse
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

WRITE_BYTES = 16 << 20
SAMPLES = 200


def write_random(path: Path, shape: tuple[int, ...]) -> None:
    rng = np.random.default_rng(0)
    with open(path, "wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
        for left in range(4 * math.prod(shape), 0, -WRITE_BYTES):
            file.write(rng.bit_generator.random_raw(WRITE_BYTES // 8).view(np.uint8)[:left])


def run(command: list[str | Path], source: Path, cold: bool) -> tuple[float, float]:
    """Seconds until the result is on disk, and the peak resident MiB."""
    os.sync()
    if cold:
        with open(source, "rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    os.sync()
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def check(source: Path, target: Path) -> None:
    before, after = (np.load(path, mmap_mode="r").view(np.uint32) for path in (source, target))
    index = tuple(np.random.default_rng(1).integers(0, extent, SAMPLES) for extent in before.shape)
    np.testing.assert_array_equal(after[index[::-1]], before[index])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--shape", type=lambda text: tuple(map(int, text.split(","))), default=(1024, 1024, 1024))
    parser.add_argument("--memory", default="256M")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--cold", action="store_true", help="drop the input from the page cache before each run")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        source, target = Path(folder, "source.npy"), Path(folder, "target.npy")
        write_random(source, options.shape)
        axes = ",".join(map(str, reversed(range(len(options.shape)))))
        convert = [sys.executable, "-m", "restride", "convert", source, target, "--permute", axes]
        ratios = []
        for _ in range(options.rounds):
            target.unlink(missing_ok=True)
            copy_seconds, _ = run(["cp", "--reflink=never", source, target], source, options.cold)
            target.unlink()
            seconds, peak = run([*convert, "--memory", options.memory], source, options.cold)
            ratios.append(seconds / copy_seconds)
            print(f"cp and sync {copy_seconds:.1f} s, restride {seconds:.1f} s with a peak of {peak:.0f} MiB")
        check(source, target)
        print(f"restride takes {statistics.median(ratios):.2f} times as long (median)")


if __name__ == "__main__":
    main()
