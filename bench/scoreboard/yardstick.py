"""The plain copies, of which the fastest is what the scoreboard calls memcpy."""

import ctypes
import functools
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from jobs import CACHE_LINE, Job, allocate
from timing import Call


@functools.cache
def stream_copy() -> Callable[..., object]:
    with tempfile.TemporaryDirectory() as folder:
        source, built = Path(__file__).with_name("stream_copy.c"), f"{folder}/stream_copy.so"
        subprocess.run(["cc", "-O2", "-march=native", "-shared", "-fPIC", source, "-o", built], check=True)
        function = ctypes.CDLL(built).stream_copy
    function.argtypes = ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t
    return function


def plain_copies(job: Job, huge_pages: bool, pool: ThreadPoolExecutor) -> list[Call]:
    size = job.bytes_moved // 2
    source, target = (allocate((size,), np.dtype(np.uint8), 0, huge_pages) for _ in range(2))
    cuts = [size * part // job.threads // CACHE_LINE * CACHE_LINE for part in range(job.threads)] + [size]
    parts = [(target.ctypes.data + low, source.ctypes.data + low, high - low) for low, high in pairwise(cuts)]

    def in_threads(copy: Callable[..., object]) -> None:
        others = [pool.submit(copy, *part) for part in parts[1:]]
        copy(*parts[0])
        for other in others:
            other.result()

    torch.set_num_threads(job.threads)
    tensors, stream = (torch.from_numpy(target), torch.from_numpy(source)), stream_copy()
    return [
        lambda: np.copyto(target, source),
        lambda: tensors[0].copy_(tensors[1]),
        lambda: in_threads(ctypes.memmove),
        lambda: in_threads(stream),
    ]
