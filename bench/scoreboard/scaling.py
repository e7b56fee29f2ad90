"""Compares restride's speed on each layout of sizes.tsv at 2 GB with its speed at 200 MB.

On a busy host, the best of many short calls beats the best of a few long ones. So each turn times as many bytes at
both sizes, and the result is the median of the turns' ratios.
"""

import statistics
import timeit
from pathlib import Path

from cases import Case, read_cases
from jobs import Job, make_job

import restride

TURNS = 15


def bytes_per_second(job: Job, calls: int) -> float:
    return calls * job.bytes_moved / timeit.timeit(lambda: restride.copy(job.view, job.out), number=calls)


def speed_kept(small_case: Case, large_case: Case) -> float:
    small, large = (
        make_job(case, restride.get_num_threads(), skew=0, huge_pages=True) for case in (small_case, large_case)
    )
    calls = round(large.bytes_moved / small.bytes_moved)
    return statistics.median(bytes_per_second(large, 1) / bytes_per_second(small, calls) for _ in range(TURNS))


def main() -> None:
    cases = read_cases(Path(__file__).with_name("sizes.tsv"))
    print("Speed at 2 GB / speed at 200 MB")
    for small, large in zip(cases[::2], cases[1::2], strict=True):
        print(f"{small['name']:12}{speed_kept(small, large):5.2f}", flush=True)


if __name__ == "__main__":
    main()
