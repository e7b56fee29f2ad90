"""What to copy: cases from a file, or random ones. `cases.tsv` says what the columns mean."""

import csv
import math
import random
from pathlib import Path

Case = dict[str, str]
WIDTHS = {"uint8": 1, "float16": 2, "float32": 4, "float64": 8, "complex128": 16}


def read_cases(path: Path) -> list[Case]:
    lines = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    return list(csv.DictReader(lines, delimiter="\t"))


def random_case(seed: int) -> Case:
    """30 to 100 MB at rank 2 to 6, in any order, with some channel-sized, flipped and stepped axes."""
    dice = random.Random(seed)
    dtype = dice.choice(list(WIDTHS))
    rank = dice.randint(2, 6)
    channels = [dice.randint(2, 8) for _ in range(rank - 1) if dice.random() < 0.25]
    elements = dice.uniform(30e6, 100e6) / WIDTHS[dtype] / math.prod(channels)
    shares = [dice.uniform(1, 3) for _ in range(rank - len(channels))]
    shape = channels + [max(2, round(elements ** (share / sum(shares)))) for share in shares]
    dice.shuffle(shape)
    index = dice.choices([":", "::-1", "::2"], [10, 1, 1], k=rank)
    return {
        "family": "random",
        "name": str(seed),
        "dtype": dtype,
        "shape": ",".join(map(str, shape)),
        "index": "-" if set(index) == {":"} else ",".join(index),
        "axes": ",".join(map(str, dice.sample(range(rank), rank))),
        "to": "-",
    }
