"""The manual's examples. Every fenced block is one, and a test runs it.

| Language | A block is | Run by |
|---|---|---|
| `python` | A whole program | `test_manual.py`, or `frameworks/test_examples.py` |
| `pycon` | Part of its page's session | `test_manual.py` |
| `sh`, `console` | Commands; and their output | `test_manual.py` |
| `c`, `cpp`, `cuda` | Part of its page's program | `tests/packaging` |
| `cmake`, and `sh` on the page about installing | A step of a user's build | `tests/packaging` |
"""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
LANGUAGES = {"python", "pycon", "sh", "console", "c", "cpp", "cuda", "cmake"}


class Block(NamedTuple):
    page: str
    heading: str
    language: str
    code: str

    def __str__(self):
        return f"{self.page}: {self.heading}"

    @property
    def imports(self):
        return set(re.findall(r"^(?:import|from) (\w+)", self.code, re.M))

    @property
    def needs_gpu(self):
        return self.page == "cuda.md"

    @property
    def needs_frameworks(self):
        return self.needs_gpu or bool(self.imports & {"torch", "jax"})


def _read(page):
    heading = ""
    for match in re.finditer(r"^#+ ([^\n]*)|^ *```(\w*)\n(.*?)^ *```", page.read_text("utf-8"), re.M | re.S):
        if match[1]:
            heading = match[1]
        else:
            yield Block(page.name, heading, match[2], match[3])


PAGES = sorted([ROOT / "README.md", ROOT / "CONTRIBUTING.md", *ROOT.glob("docs/*.md")])
BLOCKS = [block for page in PAGES for block in _read(page)]


def blocks(language):
    return [block for block in BLOCKS if block.language == language]


def sessions(language):
    """For each page, its blocks in that language as one."""
    pages = {}
    for block in blocks(language):
        pages.setdefault(block.page, []).append(block.code)
    return [Block(page, language, language, "\n".join(codes)) for page, codes in pages.items()]
