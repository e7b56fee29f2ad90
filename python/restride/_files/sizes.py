"""Counts and amounts of memory, as people write and read them."""

import math
import re
from fractions import Fraction

_PREFIXES = "KMGT"


def parse_size(size: float | str) -> int:
    """Bytes. `256M` and `256MiB` count in 1024s, and `256MB` in 1000s, as in coreutils."""
    count = 0
    if not isinstance(size, str):
        count = int(size) if math.isfinite(size) else 0
    elif match := re.fullmatch(rf"(\d+\.?\d*|\.\d+)\s*(?:([{_PREFIXES}])(I?B|I)?|B)?", size.strip().upper()):
        number, prefix, unit = match.groups()
        count = int(
            Fraction(number) * (1000 if unit == "B" else 1024) ** (_PREFIXES.index(prefix) + 1 if prefix else 0)
        )
    if count <= 0:
        raise ValueError(f"{size!r} is not an amount of memory, such as 256M or 1.5GiB")
    return count


def format_size(count: int) -> str:
    power = min(len(_PREFIXES), max(0, count.bit_length() - 1) // 10)
    return f"{count / 1024**power:.1f} {_PREFIXES[power - 1]}iB" if power else f"{count} B"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
