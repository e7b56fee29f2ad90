"""The manual's links, and those of its examples that need neither a compiler nor PyTorch or JAX."""

import doctest
import re
import shlex
import subprocess
import sys

import manual
import numpy as np
import pytest
from safetensors.numpy import save_file


@pytest.fixture(autouse=True)
def _with_the_files_that_examples_name(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    for name in "volume", "fortran", "frames":
        np.save(name, rng.random((2, 8, 12), np.float32).copy("F"))
    for name in "model", "resnet":
        weights = {"transformer.wte.weight": rng.random((3, 2)), "conv": rng.random((2, 3, 4, 5))}
        save_file(weights, f"{name}.safetensors")


def shell(commands):
    script = f'restride() {{ {shlex.quote(sys.executable)} -m restride "$@"; }}\n{commands}'
    return subprocess.run(["bash", "-ec", script], stdout=subprocess.PIPE, text=True, check=True).stdout


def test_every_block_is_in_a_language_that_is_run():
    assert {block.language for block in manual.BLOCKS} == manual.LANGUAGES


@pytest.mark.parametrize("block", [block for block in manual.blocks("python") if not block.needs_frameworks], ids=str)
def test_program(block):
    exec(block.code, {"__name__": "__main__"})


@pytest.mark.parametrize("session", manual.sessions("pycon"), ids=str)
def test_session(session):
    results = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(session.code, {}, session.page, None, 0))
    assert results.attempted > 0 and results.failed == 0


@pytest.mark.parametrize("block", [block for block in manual.blocks("sh") if block.page != "install.md"], ids=str)
def test_commands(block):
    assert shell(block.code)


@pytest.mark.parametrize("block", manual.blocks("console"), ids=str)
def test_command_and_its_output(block):
    command, _, output = block.code.removeprefix("$ ").partition("\n")
    assert shell(command) == output


@pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https:)([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
