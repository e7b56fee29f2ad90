"""`restride convert`."""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import restride
from restride._core import pattern_axes
from restride._files.sizes import counted, format_size, parse_size
from restride.cli._arguments import axis_size, checked, count, element_type, pattern, permutation
from restride.cli._terminal import printable

SUMMARY = "change the axes, order or dtype of a .npy or .safetensors file of any size"
EXAMPLES = """examples:
  restride convert fortran.npy c.npy --memory 256M
  restride convert frames.npy patches.npy --rearrange 'n (h p) (w q) -> n (h w) (p q)' --size p=4 --size q=4
  restride convert model.safetensors small.safetensors --dtype bf16
  restride convert resnet.safetensors ohwi.safetensors --rank 4 --permute 0,2,3,1 --dtype float16
  restride convert model.safetensors embedding.npy --tensors '*.wte.weight'"""

# The options that `convert_file` takes under the same name, and whose defaults it holds.
_FORWARDED = ("permute", "rearrange", "order", "dtype", "saturate", "memory", "force", "tensors", "exclude", "rank")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="IN", help="a .npy or .safetensors file; it is only read")
    parser.add_argument("target", type=Path, metavar="OUT", help="likewise; it appears whole or not at all")
    axes = parser.add_mutually_exclusive_group().add_argument
    axes("--permute", type=checked(permutation), metavar="AXES", help="the result's axes, as in NumPy: 0,2,3,1")
    axes("--rearrange", type=checked(pattern), metavar="PATTERN", help="an einops pattern: 'b h w c -> b c h w'")
    add = parser.add_argument
    add("--size", type=checked(axis_size), action="append", metavar="NAME=N", help="the size of an axis of the pattern")
    add("--order", type=checked(str.upper), choices=("C", "F"), help="row-major (the default) or column-major")
    add("--dtype", type=checked(element_type), metavar="T", help="the new dtype, such as float16 or bf16")
    add("--saturate", action="store_true", help="clamp values that the new dtype cannot hold")
    add("--memory", type=checked(parse_size), metavar="SIZE", help="the most to use for buffers (default: 1G)")
    add("--force", action="store_true", help="replace OUT if it exists")
    add = parser.add_argument_group(
        "selection",
        "What is not selected passes through unchanged. Without a selection every tensor\n"
        "is permuted, but --dtype changes only the float tensors of a checkpoint.",
    ).add_argument
    add("--tensors", action="append", metavar="GLOB", help="change the tensors with such names")
    add("--exclude", action="append", metavar="GLOB", help="but not those with such names")
    add("--rank", type=checked(count), metavar="N", help="and only those with N axes")


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich import console, progress  # A tenth of a second that scripts need not wait.

    columns = progress.BarColumn, progress.DownloadColumn, progress.TransferSpeedColumn, progress.TimeRemainingColumn
    with progress.Progress(*(kind() for kind in columns), console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def run(options: argparse.Namespace) -> int:
    sizes = dict(options.size or ())
    if sizes and options.rearrange is None:
        options.parser.error("--size needs --rearrange")
    if len(sizes) != len(options.size or ()):
        options.parser.error("--size names an axis more than once")
    if unknown := [name for name in sizes if name not in pattern_axes(options.rearrange)]:
        options.parser.error(f"--size names {unknown[0]!r}, which is no axis of {options.rearrange!r}")
    given = {name: value for name in _FORWARDED if (value := getattr(options, name)) is not None}
    with _progress_bar() as progress:
        changed = restride.convert_file(options.source, options.target, sizes=sizes, progress=progress, **given)
    written = format_size(options.target.stat().st_size)
    print(printable(f"{options.target}: {written} written, {counted(len(changed), 'tensor')} changed"))
    return 0
