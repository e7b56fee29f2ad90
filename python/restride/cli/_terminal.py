"""Output for people. Text from files passes through `printable`, so it can never steer the terminal."""

import sys
from collections.abc import Container, Sequence

from rich.cells import cell_len

# What a job can fail with through no fault of restride's.
FAILURES = (OSError, ValueError, TypeError, IndexError, BufferError, MemoryError, OverflowError)


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else letter.encode("unicode_escape").decode() for letter in text)


def complain(message: str) -> None:
    print(f"restride: {printable(message)}", file=sys.stderr)


def report_failure(error: Exception) -> None:
    if isinstance(error, OSError) and error.filename is not None:
        complain(f"error: {error.filename}: {error.strerror}")
    else:
        complain(f"error: {str(error) or type(error).__name__}")


def print_table(rows: Sequence[Sequence[str]], right_aligned: Container[int]) -> None:
    """One line a row, never wrapped or cut short, so that names can be copied and searched for."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        padded = []
        for column, cell in enumerate(row):
            padding = " " * (widths[column] - cell_len(cell))
            padded.append(padding + cell if column in right_aligned else cell + padding)
        print("  ".join(padded).rstrip())
