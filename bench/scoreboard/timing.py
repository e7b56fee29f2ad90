"""Times calls against each other."""

import time
from collections.abc import Callable

Call = Callable[[], object]
ROUNDS = 3


def best_seconds(call: Call, budget: float) -> float:
    time.sleep(0.02)  # lets the previous contender's spinning threads go to sleep
    best, batch, deadline = float("inf"), 1, time.perf_counter() + budget
    while (start := time.perf_counter()) < deadline:
        for _ in range(batch):
            call()
        best = min(best, (time.perf_counter() - start) / batch)
        batch = max(1, int(2e-4 / best))
    return best


def take_turns(calls: list[tuple[str, Call]], budget: float) -> dict[str, float]:
    """The best time under each name. Turns spread a slow spell of the machine over all of them."""
    seconds: dict[str, float] = {}
    for turn in range(ROUNDS):
        for name, call in calls:
            if turn == 0 or seconds[name] < budget:  # one call settles a contender that is far behind
                seconds[name] = min(seconds.get(name, float("inf")), best_seconds(call, budget / ROUNDS))
    return seconds
