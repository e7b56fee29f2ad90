"""Times `restride.copy(x)`, which allocates its result, against NumPy's `.copy()` of a contiguous array as large."""

import re
import statistics
from pathlib import Path

import numpy as np
from cases import read_cases
from contenders import torch_source
from jobs import Job, make_job
from timing import take_turns

import restride

BUDGET_SECONDS = 0.3
SOURCES = ["numpy", "torch"]


def time_ratios(job: Job) -> list[float]:
    tensor = torch_source(job).permute(job.axes)
    calls = [
        ("plain", np.ascontiguousarray(job.view).copy),
        ("numpy", lambda: restride.copy(job.view)),
        ("torch", lambda: restride.copy(tensor)),
    ]
    seconds = take_turns(calls, BUDGET_SECONDS)
    return [seconds[source] / seconds["plain"] for source in SOURCES]


def print_row(title: str, ratios: list[float]) -> None:
    print(f"{title:36}" + "".join(f"{ratio:9.2f}" for ratio in ratios), flush=True)


def main() -> None:
    print(f"{'Time / that of a plain .copy()':36}" + "".join(f"{source:>9}" for source in SOURCES))
    rows = []
    for case in read_cases(Path(__file__).with_name("cases.tsv")):
        if re.fullmatch("matrix|model", case["family"]):
            rows.append(time_ratios(make_job(case, restride.get_num_threads(), skew=16, huge_pages=True)))
            print_row(f"{case['family']}/{case['name']}", rows[-1])
    print_row("geometric mean", [statistics.geometric_mean(column) for column in zip(*rows, strict=True)])


if __name__ == "__main__":
    main()
