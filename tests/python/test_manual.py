"""The manual's examples, but for those that need PyTorch or JAX."""

import doctest

import manual
import pytest


@pytest.mark.parametrize("code", manual.programs(frameworks=False))
def test_program(code):
    exec(code, {"__name__": "__main__"})


def test_the_reference_session():
    text = "\n".join(code for _, code in manual.blocks("python.md", "pycon"))
    results = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, "python.md", None, 0))
    assert results.attempted > 0 and results.failed == 0
