import os
import signal
from typing import NamedTuple

import pytest

from restride.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "fsync", lambda _: None)  # Hundreds of small jobs would each wait for the disk.


@pytest.fixture
def run(capsys, monkeypatch):
    """Runs the command in this process, and checks its exit status."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(*arguments, status=0):
        try:
            actual = main(arguments)
        except SystemExit as stop:
            actual = stop.code
        outcome = Outcome(actual, *capsys.readouterr())
        assert outcome.status == status, outcome
        return outcome

    return run


@pytest.fixture
def refused(run, tmp_path):
    """Runs a command that must fail with one line and change no file. Returns the line."""

    def files():
        return {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}

    def refused(*arguments, status=1):
        before = files()
        outcome = run(*arguments, status=status)
        assert (outcome.out, outcome.err.count("\n")) == ("", 1), outcome
        assert files() == before
        return outcome.err

    return refused
