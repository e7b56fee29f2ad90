"""Times turning a batch of uint8 NHWC images into normalised float32 NCHW, against the usual ways in PyTorch.

    python bench/normalise.py

Both libraries use the same number of threads. Like is compared with like: new results, then a reused one.
"""

import statistics
import time
from collections.abc import Callable

import torch

import restride

ROUNDS = 5
CALLS_PER_ROUND = 4
# Long enough for one library's idle threads to stop spinning before the other's start.
PAUSE_SECONDS = 0.03

Ways = dict[str, Callable[[], torch.Tensor]]


def make_ways() -> dict[str, Ways]:
    images = torch.randint(256, (64, 224, 224, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    mean = torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)
    std = torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)
    scale, shift = 1 / (255 * std), -mean / std
    nchw = images.permute(0, 3, 1, 2)
    out = torch.empty(nchw.shape)
    dense = torch.contiguous_format
    return {
        "Into a new tensor": {
            "restride.copy": lambda: restride.copy(nchw, dtype=torch.float32, scale=scale, shift=shift),
            "contiguous, float, div, sub, div": lambda: (nchw.contiguous().float() / 255 - mean) / std,
            "contiguous, float, div_, sub_, div_": lambda: nchw.contiguous().float().div_(255).sub_(mean).div_(std),
            "contiguous, float, mul_, add_": lambda: nchw.contiguous().float().mul_(scale).add_(shift),
            "contiguous, addcmul": lambda: torch.addcmul(shift, nchw.contiguous(), scale),
            "to, mul_, add_": lambda: nchw.to(torch.float32, memory_format=dense).mul_(scale).add_(shift),
        },
        "Into a reused tensor": {
            "restride.copy": lambda: restride.copy(nchw, out, scale=scale, shift=shift),
            "copy_, mul_, add_": lambda: out.copy_(nchw).mul_(scale).add_(shift),
            "copy_, addcmul": lambda: torch.addcmul(shift, out.copy_(nchw), scale, out=out),
        },
    }


def median_seconds(ways: Ways) -> dict[str, float]:
    """The ways take turns, so that a slow spell of the machine falls on all of them."""
    times: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(ROUNDS):
        for name, way in ways.items():
            time.sleep(PAUSE_SECONDS)
            for _ in range(CALLS_PER_ROUND):
                start = time.perf_counter()
                way()
                times[name].append(time.perf_counter() - start)
    return {name: statistics.median(values) for name, values in times.items()}


def main() -> None:
    torch.set_num_threads(restride.get_num_threads())
    print(f"(64, 224, 224, 3) uint8, {restride.get_num_threads()} threads, PyTorch {torch.__version__}")
    for title, ways in make_ways().items():
        expected = ways["restride.copy"]().clone()
        for way in ways.values():
            torch.testing.assert_close(way(), expected, check_stride=True)
        times = median_seconds(ways)
        print(title)
        for name, seconds in times.items():
            print(f"  {name:38}{1000 * seconds:7.1f} ms{seconds / times['restride.copy']:6.1f}x")


if __name__ == "__main__":
    main()
