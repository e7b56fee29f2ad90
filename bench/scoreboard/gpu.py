"""Times restride on a GPU, beside PyTorch, CuPy and a plain device-to-device copy.

Every contender fills the same destination on the default stream, and its result is compared with PyTorch's first. A
time is that of the best batch of calls between two CUDA events, so a small case shows what a call costs the host.
Contenders take turns. "memcpy" copies as many bytes as the case must move.
"""

import argparse
import json
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

import numpy as np
import torch
from cases import random_case, read_cases
from contenders import as_tensor, torch_source
from jobs import Job, make_job
from timing import ROUNDS, Call

import restride

COLUMNS = ["memcpy", "restride", "torch", "cupy"]
BATCH = 20
# A case that moves less may stay in the GPU's L2 cache, or be timed by its launch.
LARGE_BYTES = 128 << 20
# A large case under this share of memcpy's speed is named in the summary.
SLOW_SHARE = 0.6

Clock = Callable[[Call], float]


def seconds_on_gpu(work: Call) -> float:
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    work()
    end.record()
    end.synchronize()
    return start.elapsed_time(end) / 1e3


def seconds_on_cpu(work: Call) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def as_bytes(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.contiguous().view(-1).view(torch.uint8)


def with_torch(job: Job, base: torch.Tensor, out: torch.Tensor) -> Call:
    forward = torch_source(job)
    source = base.as_strided(forward.shape, forward.stride(), forward.storage_offset())
    if flips := job.flipped_axes:  # torch has no negative strides, so its users pay for a flipped temporary
        return lambda: out.copy_(source.flip(flips).permute(job.axes))
    view = source.permute(job.axes)
    return lambda: out.copy_(view)


def with_restride(job: Job, base: torch.Tensor, out: torch.Tensor) -> Call:
    view = restride.view(base)[job.index].permute(job.axes) if job.flipped_axes else base[job.index].permute(job.axes)
    return lambda: restride.copy(view, out)


def with_cupy(job: Job, base: torch.Tensor, out: torch.Tensor, cupy: ModuleType) -> Call | None:
    def as_array(tensor: torch.Tensor, dtype: np.dtype) -> np.ndarray:
        """ml_dtypes' types go as integers."""
        words = dtype if dtype.isbuiltin == 1 else f"i{dtype.itemsize}"
        return cupy.from_dlpack(as_bytes(tensor)).view(words).reshape(tuple(tensor.shape))

    if job.base.dtype != job.out.dtype and not job.base.dtype.isbuiltin == job.out.dtype.isbuiltin == 1:
        return None
    view, array = as_array(base, job.base.dtype)[job.index].transpose(job.axes), as_array(out, job.out.dtype)
    return lambda: cupy.copyto(array, view, casting="unsafe")


def checked_calls(job: Job, device: str, cupy: ModuleType) -> dict[str, Call]:
    base, like = as_tensor(job.base).to(device, copy=True), as_tensor(job.out)
    out = torch.empty_strided(like.shape, like.stride(), dtype=like.dtype, device=device)
    calls = {"torch": with_torch(job, base, out), "restride": with_restride(job, base, out)}
    if out.is_contiguous() and (call := with_cupy(job, base, out, cupy)):
        calls["cupy"] = call
    calls["torch"]()
    expected = as_bytes(out).clone()
    for name, call in list(calls.items()):
        out.untyped_storage().fill_(0xA5)
        call()
        if torch.equal(as_bytes(out), expected):
            continue
        if name == "restride":
            sys.exit("restride's result differs from PyTorch's")
        print(f"{name}'s result differs from PyTorch's, so it is left out of the next case", flush=True)
        del calls[name]
    source, target = (torch.ones(job.bytes_moved // 2, dtype=torch.uint8, device=device) for _ in range(2))
    return calls | {"memcpy": lambda: target.copy_(source)}


def take_turns(calls: dict[str, Call], clock: Clock) -> dict[str, float]:
    seconds = dict.fromkeys(calls, float("inf"))
    for _ in range(ROUNDS):
        for name, call in calls.items():
            call()  # The device is busy when the batch begins.
            seconds[name] = min(seconds[name], clock(lambda call=call: [call() for _ in range(BATCH)]) / BATCH)
    return seconds


def summarise(results: list[dict]) -> None:
    groups = {row["family"]: [each for each in results if each["family"] == row["family"]] for row in results}
    groups["large"] = [row for row in results if row["bytes"] >= LARGE_BYTES]
    peers = [name for name in COLUMNS if name != "restride"]
    print(f"\nrestride's speed over each other's: geometric mean (worst). Large is from {LARGE_BYTES >> 20} MiB moved.")
    print(" " * 9 + "".join(f"{peer:>16}" for peer in peers))
    for group, rows in groups.items():
        times = [row["seconds"] for row in rows]
        ratios = [[each[peer] / each["restride"] for each in times if peer in each] for peer in peers]
        cells = (f"{statistics.geometric_mean(each):.2f} ({min(each):.2f})" if each else "-" for each in ratios)
        print(f"{group:9}" + "".join(f"{cell:>16}" for cell in cells))

    print(f"\nLarge cases under {SLOW_SHARE} of memcpy's speed, or slower than PyTorch:")
    for row in groups["large"]:
        to_memcpy, to_torch = (row["seconds"][peer] / row["seconds"]["restride"] for peer in ("memcpy", "torch"))
        if to_memcpy < SLOW_SHARE or to_torch < 1:
            print(f"  {row['family']}/{row['name']}: {to_memcpy:.2f} of memcpy, {to_torch:.2f} of PyTorch")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--cases", type=Path, default=Path(__file__).with_name("cases.tsv"))
    add("--random", type=int, metavar="N", help="the first N random cases, in place of the file's")
    add("--destination", choices=["dense", "padded", "stepped"], default="dense", help="the gaps along its last axis")
    add("--only", default="", help="regular expression over family/name")
    add("--json", type=Path, help="also write every time here")
    add("--rehearse", action="store_true", help="check this program on the CPU, with NumPy in CuPy's place")
    options = parser.parse_args()
    if options.rehearse:
        device, title, cupy, clock = "cpu", "a rehearsal", np, seconds_on_cpu
    else:
        import cupy

        device, title, clock = "cuda", torch.cuda.get_device_name(), seconds_on_gpu

    print(f"GB/s read + written, on {title}\n" + " " * 36 + "".join(f"{name:>9}" for name in COLUMNS))
    results = []
    for case in map(random_case, range(options.random)) if options.random else read_cases(options.cases):
        if not re.search(options.only, name := f"{case['family']}/{case['name']}"):
            continue
        job = make_job(case, threads=1, skew=0, huge_pages=True, destination=options.destination)
        seconds = take_turns(checked_calls(job, device, cupy), clock)
        speeds = (f"{job.bytes_moved / 1e9 / seconds[each]:.1f}" if each in seconds else "-" for each in COLUMNS)
        print(f"{name:36}" + "".join(f"{speed:>9}" for speed in speeds), flush=True)
        results.append({**case, "bytes": job.bytes_moved, "seconds": seconds})
    summarise(results)
    if options.json:
        options.json.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
