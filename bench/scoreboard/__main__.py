"""Times restride beside its peers and a plain memory copy.

Every contender fills a destination that is already paged in, on the same cores, and its result is compared with
NumPy's first. Contenders take turns; a time is the best call. restride and HPTT are timed through their one-shot
calls, where restride reuses its last plan; oneDNN and XLA keep theirs, and XLA works on aligned buffers of its own.
oneDNN and HPTT take part if DNNL_LIBRARY and HPTT_LIBRARY name their shared libraries.

"memcpy" is the fastest of libc's copy, PyTorch's and a streaming-store loop, over as many bytes as the case must move.
"""

import argparse
import json
import math
import os
import re
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from cases import random_case, read_cases
from contenders import CONTENDERS, LIBRARY_VARIABLES, PEERS
from jobs import Job, make_job
from timing import Call, take_turns
from yardstick import plain_copies

Seconds = dict[str, float]


def checked_calls(job: Job, names: list[str]) -> list[tuple[str, Call]]:
    bits = f"V{job.out.itemsize}"
    word = f"u{math.gcd(job.out.nbytes, 8)}"
    expected = job.view.astype(job.out.dtype, order="C").reshape(-1).view(word)
    calls = []
    for name in names:
        job.out.view(bits)[...] = b"\xa5" * job.out.itemsize
        if call := CONTENDERS[name](job):
            call()
            result = np.ascontiguousarray(job.out).reshape(-1).view(word)
            if np.array_equal(result, expected):
                calls.append((name, call))
            elif name == "restride":
                sys.exit("restride's result differs from NumPy's")
            else:
                print(f"{name}'s result differs from NumPy's, so it is left out of the next case", flush=True)
    return calls


def summarise(families: dict[str, list[Seconds]]) -> None:
    def spread(ratios: list[float]) -> str:
        return f"{statistics.geometric_mean(ratios):5.2f} (worst {min(ratios):.2f})" if ratios else "    -"

    print(f"\nGeometric means of speed ratios\n{'family':9}{'restride / memcpy':22}restride / best peer")
    for family, rows in families.items():
        to_memcpy = [row["memcpy"] / row["restride"] for row in rows]
        peers = [[row[peer] / row["restride"] for peer in PEERS if peer in row] for row in rows]
        print(f"{family:9}{spread(to_memcpy):22}{spread([min(ratios) for ratios in peers if ratios])}")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--cases", type=Path, default=Path(__file__).with_name("cases.tsv"))
    add("--random", type=int, metavar="N", help="the first N random cases, in place of the file's")
    add("--only", default="", help="regular expression over family/name")
    add("--skip", nargs="*", choices=PEERS, default=[], help="peers to leave out")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    add("--skew", type=int, default=0, help="bytes past a page boundary; NumPy's own arrays have 16")
    add("--small-pages", action="store_true", help="no huge pages, as with PyTorch's own tensors")
    add("--destination", choices=["dense", "padded", "stepped"], default="dense", help="the gaps along its last axis")
    add("--budget", type=float, default=0.15, help="seconds of timing per contender and case")
    add("--json", type=Path, help="also write every time here")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])
    os.environ["OMP_NUM_THREADS"] = str(options.threads)
    absent = [peer for peer, variable in LIBRARY_VARIABLES.items() if variable not in os.environ]
    if absent:
        print(f"Not measured, as no library is named: {', '.join(absent)}")
    names = [name for name in CONTENDERS if name not in absent + options.skip]
    cases = map(random_case, range(options.random)) if options.random else read_cases(options.cases)

    columns, huge_pages = ["memcpy", *names], not options.small_pages
    print(f"{f'GB/s read + written, {options.threads} threads':36}" + "".join(f"{name:>9}" for name in columns))
    results, families = [], {}
    with ThreadPoolExecutor(options.threads) as pool:
        for case in cases:
            if not re.search(options.only, title := f"{case['family']}/{case['name']}"):
                continue
            job = make_job(case, options.threads, options.skew, huge_pages, options.destination)
            yardsticks = [("memcpy", call) for call in plain_copies(job, huge_pages, pool)]
            seconds = take_turns(yardsticks + checked_calls(job, names), options.budget)
            speeds = (f"{job.bytes_moved / 1e9 / seconds[name]:.2f}" if name in seconds else "-" for name in columns)
            print(f"{title:36}" + "".join(f"{speed:>9}" for speed in speeds), flush=True)
            results.append({**case, "seconds": seconds})
            families.setdefault(case["family"], []).append(seconds)
    summarise(families)
    if options.json:
        options.json.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
