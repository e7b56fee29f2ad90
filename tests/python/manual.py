"""The manual's Python examples: `python` blocks are whole programs, and a page's `pycon` blocks are one session."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = ["../README.md", "python.md", "recipes.md", "conversion.md", "rearrange.md"]


def blocks(page, language):
    """Each block in that language, with the heading above it."""
    heading = None
    for match in re.finditer(
        r"^#+ ([^\n]*)|^```(\w*)\n(.*?)^```", (ROOT / "docs" / page).read_text("utf-8"), re.M | re.S
    ):
        heading = match[1] or heading
        if match[2] == language:
            yield heading, match[3]


def programs(*, frameworks):
    """As test parameters: those that need PyTorch or JAX, or those that do not."""
    return [
        pytest.param(code, id=f"{page}: {heading}")
        for page in PAGES
        for heading, code in blocks(page, "python")
        if bool(re.search(r"^import (torch|jax)", code, re.M)) == frameworks
    ]
