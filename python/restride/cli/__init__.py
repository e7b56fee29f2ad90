"""The `restride` command. Each subcommand is a module with `configure(parser)` and `run(options)`."""

import argparse
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from types import FrameType

import restride
from restride.cli import _bench, _convert, _explain, _inspect
from restride.cli._arguments import Parser
from restride.cli._terminal import FAILURES, complain, report_failure

__all__ = ["main"]

_COMMANDS = {"inspect": _inspect, "convert": _convert, "explain": _explain, "bench": _bench}

_EXAMPLES = """examples:
  restride inspect model.safetensors
  restride convert volume.npy volume_zyx.npy --permute 2,1,0
  restride convert model.safetensors small.safetensors --dtype bf16
  restride explain --shape 64x224x224x3 --dtype uint8 --permute 0,3,1,2

`restride COMMAND --help` says more."""


def _parser() -> Parser:
    parser = Parser(prog="restride", description="Inspect and change the layout of tensors.", epilog=_EXAMPLES)
    parser.add_argument("--version", action="version", version=f"restride {restride.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        command = commands.add_parser(name, help=module.SUMMARY, description=module.SUMMARY, epilog=module.EXAMPLES)
        module.configure(command)
        command.set_defaults(run=module.run, parser=command)
    return parser


def _parse(arguments: list[str]) -> argparse.Namespace:
    """Takes files on both sides of an option. argparse can do so only for a parser that has no subcommands."""
    options, left_over = _parser().parse_known_args(arguments)
    if left_over:
        arguments.remove(options.command)
        options = options.parser.parse_intermixed_args(arguments)
    return options


def _unwind(number: int, frame: FrameType | None) -> None:
    """Ends the process by way of its `finally` blocks, which remove a partial file."""
    sys.exit(128 + number)


def _run(options: argparse.Namespace) -> int:
    try:
        status: int = options.run(options)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        complain("interrupted")
        return 128 + signal.SIGINT
    except FAILURES as error:
        report_failure(error)
        return 1


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command and returns its exit status: 0, or 1 for a failed job. Bad usage exits with 2."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # The caller closed it.
            setattr(sys, name, io.StringIO())
    options = _parse(list(sys.argv[1:] if arguments is None else arguments))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup has asked to ignore one.
            signal.signal(number, _unwind)
    with warnings.catch_warnings():
        warnings.filterwarnings("always", module="restride")
        warnings.showwarning = lambda message, *_: complain(f"warning: {message}")
        return _run(options)
