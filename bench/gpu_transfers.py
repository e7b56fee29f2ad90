"""Times copies of uint8 image batches between the host and a GPU, against PyTorch's.

    python bench/gpu_transfers.py

A time runs until the GPU is idle. PyTorch converts on the GPU, which is its faster way. Each result is checked.
"""

import statistics
import time
from collections.abc import Callable

import torch

import restride

BATCHES = [1, 8, 64, 1024]
IMAGE = (224, 224, 3)
ROUNDS = 3
CALLS_PER_ROUND = 7

Way = Callable[[], torch.Tensor]


def make_ways(batch: int, pinned: bool) -> dict[str, tuple[Way, Way]]:
    """For each job, restride's way and PyTorch's."""
    images = torch.randint(256, (batch, *IMAGE), dtype=torch.uint8, pin_memory=pinned)
    on_gpu, on_host = images.cuda(), torch.empty_like(images, pin_memory=pinned)
    uploaded, nchw = torch.empty_like(on_gpu), images.permute(0, 3, 1, 2)
    planes = torch.empty(nchw.shape, dtype=torch.float16, device="cuda")
    return {
        "upload": (lambda: restride.copy(images, uploaded), lambda: uploaded.copy_(images)),
        "to float16 NCHW": (lambda: restride.copy(nchw, planes), lambda: planes.copy_(nchw.cuda())),
        "download": (lambda: restride.copy(on_gpu, on_host), lambda: on_host.copy_(on_gpu)),
    }


def seconds_of(way: Way) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    way()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def compare(ours: Way, theirs: Way) -> str:
    expected = theirs().clone()
    theirs().zero_()
    assert torch.equal(ours(), expected)
    times: dict[Way, list[float]] = {ours: [], theirs: []}
    for _ in range(ROUNDS):
        for way, seconds in times.items():
            seconds += [seconds_of(way) for _ in range(CALLS_PER_ROUND)]
    our_time, their_time = map(statistics.median, times.values())
    return f"{1e6 * our_time:.0f} us, {their_time / our_time:.2f}"


def main() -> None:
    print(f"{torch.cuda.get_device_name()}, {restride.get_num_threads()} threads, PyTorch {torch.__version__}")
    print("restride's time, and its speed over PyTorch's")
    for pinned in (False, True):
        for batch in BATCHES:
            cells = (f"{job}: {compare(*ways):16}" for job, ways in make_ways(batch, pinned).items())
            print(f"{'pinned' if pinned else 'pageable':9}{batch:5} images  ", *cells, flush=True)


if __name__ == "__main__":
    main()
