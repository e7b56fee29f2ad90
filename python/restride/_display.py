"""Layouts and reports, for people to look at."""

import itertools
from collections.abc import Iterator

from restride._core import Layout

# The most elements that a drawing may have. Beyond it a grid shows nothing that the strides do not.
_MAX_DRAWN = 1024

# The SVG's measures, in pixels.
_ROW_HEIGHT = 24
_DIGIT_WIDTH = 8
_CELL_PADDING = 12


class Report(str):
    """Text that a prompt or a notebook shows as it is, with no quotes."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


def _lines(layout: Layout) -> Iterator[str | list[int]]:
    """The rows of offsets over the last two axes, under a heading for each coordinate of the other axes."""
    if layout.size > _MAX_DRAWN:
        raise ValueError(f"draw: {layout.shape} has {layout.size} elements, and at most {_MAX_DRAWN} can be drawn")
    if layout.size == 0:
        yield f"empty {layout.shape}"
        return
    while layout.rank < 2:
        layout = layout[None]
    *outer, rows, columns = layout.shape
    for index in itertools.product(*map(range, outer)):
        if index:
            yield f"[{', '.join(map(str, index))}, :, :]"
        for row in range(rows):
            yield [layout.offset_of((*index, row, column)) for column in range(columns)]


def _extremes(lines: list[str | list[int]]) -> tuple[int, int, int]:
    """The lowest offset, the highest, and the most characters in any."""
    offsets = [offset for line in lines if isinstance(line, list) for offset in line] or [0]
    return min(offsets), max(offsets), max(len(str(offset)) for offset in offsets)


def draw(layout: Layout) -> Report:
    lines = list(_lines(layout))
    *_, digits = _extremes(lines)
    return Report(
        "\n".join(line if isinstance(line, str) else " ".join(f"{n:{digits}}" for n in line) for line in lines)
    )


def to_svg(layout: Layout) -> str:
    lines = list(_lines(layout))
    lowest, highest, digits = _extremes(lines)
    cell = digits * _DIGIT_WIDTH + _CELL_PADDING
    width = max(len(line) * (_DIGIT_WIDTH if isinstance(line, str) else cell) for line in lines)
    shapes = []
    for row, line in enumerate(lines):
        top, middle = row * _ROW_HEIGHT, (row + 0.5) * _ROW_HEIGHT
        if isinstance(line, str):
            shapes.append(f'<text y="{middle:g}" dy=".35em" fill="gray">{line}</text>')
            continue
        for column, offset in enumerate(line):
            # From pale at the lowest address to deep at the highest, so that memory order shows as a gradient.
            lightness = 96 - 40 * (offset - lowest) // max(highest - lowest, 1)
            shapes.append(
                f'<rect x="{column * cell}" y="{top}" width="{cell}" height="{_ROW_HEIGHT}" stroke="white" '
                f'fill="hsl(205,75%,{lightness}%)"/>'
                f'<text x="{(column + 0.5) * cell:g}" y="{middle:g}" dy=".35em" text-anchor="middle">{offset}</text>'
            )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{len(lines) * _ROW_HEIGHT}" '
        f'font-family="monospace" font-size="13"><title>{layout!r}</title>{"".join(shapes)}</svg>'
    )


def svg_if_small(layout: Layout) -> str | None:
    return to_svg(layout) if 0 < layout.size <= _MAX_DRAWN else None
