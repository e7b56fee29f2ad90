"""Times copies that are repeated, with and without trials. Every call counts, from the first."""

import itertools
import multiprocessing
import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from cases import Case, read_cases
from jobs import Job, make_job

import restride

CALLS = 300
TURNS = 5
# Operands take turns until they add up to this, so that none is still in a cache.
UNCACHED_BYTES = 200e6
COLUMNS = ["same operands", "uncached", "and then read"]


def time_calls(jobs: list[Job], reads_result: bool) -> float:
    start = time.perf_counter()
    for job in itertools.islice(itertools.cycle(jobs), CALLS):
        restride.copy(job.view, job.out)
        if reads_result:
            job.out.view(np.uint8).max()
    return time.perf_counter() - start


def time_afresh(jobs: list[Job], reads_result: bool) -> float:
    with ThreadPoolExecutor(1) as new_thread:  # it has kept no plans
        return new_thread.submit(time_calls, jobs, reads_result).result()


def time_columns(case: Case) -> list[float]:
    jobs: list[Job] = []
    while len(jobs) < CALLS and sum(job.bytes_moved for job in jobs) < UNCACHED_BYTES:
        jobs.append(make_job(case, restride.get_num_threads(), skew=16, huge_pages=True))
    return [time_afresh(jobs[:1], False), time_afresh(jobs, False), time_afresh(jobs, True)]


def print_row(title: str, ratios: list[float]) -> None:
    print(f"{title:36}" + "".join(f"{ratio:15.2f}" for ratio in ratios), flush=True)


def main() -> None:
    cases = [case for name in ("cases.tsv", "awkward.tsv") for case in read_cases(Path(__file__).with_name(name))]
    jobs = (make_job(case, restride.get_num_threads(), skew=16, huge_pages=True) for case in cases)
    cases = [
        case for case, job in zip(cases, jobs, strict=True) if "if repeated" in restride.explain(job.view, job.out)
    ]
    processes = multiprocessing.get_context("spawn")
    with processes.Pool(1) as tried, processes.Pool(1, os.putenv, ("RESTRIDE_TRIALS", "0")) as fixed:
        print(f"{'Speed with trials / without':36}" + "".join(f"{column:>15}" for column in COLUMNS))
        rows = []
        for case in cases:
            turns = [
                np.divide(fixed.apply(time_columns, [case]), tried.apply(time_columns, [case])) for _ in range(TURNS)
            ]
            rows.append(list(np.median(turns, axis=0)))
            print_row(f"{case['family']}/{case['name']}", rows[-1])
    for summary in (statistics.geometric_mean, min, max):
        print_row(summary.__name__.replace("_", " "), [summary(column) for column in zip(*rows, strict=True)])


if __name__ == "__main__":
    main()
