"""`restride inspect`."""

import argparse
import json
from pathlib import Path

from restride._files.contents import Contents, StoredTensor
from restride._files.formats import read_contents
from restride._files.sizes import counted, format_size
from restride.cli._terminal import FAILURES, print_table, printable, report_failure

SUMMARY = "list the tensors in .npy, .npz and .safetensors files, from their headers alone"
EXAMPLES = """examples:
  restride inspect model.safetensors
  restride inspect volume.npy frames.npy --json"""

# A mapped file starts on a page, so a larger power of two in an offset says nothing about an address.
_MAX_ALIGNMENT = 4096


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--json", action="store_true", help="print a list with one object for each tensor")


def _alignment(tensor: StoredTensor) -> int | None:
    return None if tensor.offset is None else min(tensor.offset & -tensor.offset, _MAX_ALIGNMENT)


def _is_big_endian(tensor: StoredTensor) -> bool:
    return not isinstance(tensor.dtype, str) and tensor.dtype.str.startswith(">")


def _as_json(path: Path, tensor: StoredTensor) -> dict[str, object]:
    return {
        "file": str(path),
        "name": tensor.name,
        "dtype": tensor.dtype_name,
        "byte_order": "big" if _is_big_endian(tensor) else "little",
        "shape": tensor.shape,
        "strides": tensor.layout.strides,
        "order": tensor.order,
        "offset": tensor.offset,
        "alignment": _alignment(tensor),
        "bytes": tensor.nbytes,
    }


def _as_row(tensor: StoredTensor) -> list[str]:
    dtype = tensor.dtype_name + (" (big-endian)" if _is_big_endian(tensor) else "")
    strides, alignment = tensor.layout.strides, _alignment(tensor) or "-"
    return [tensor.name, dtype, str(tensor.shape), str(strides), tensor.order, str(alignment), str(tensor.nbytes)]


def _print(path: Path, contents: Contents) -> None:
    tensors = contents.tensors
    size = format_size(sum(tensor.nbytes for tensor in tensors))
    print(printable(f"{path}: {counted(len(tensors), 'tensor')}, {size}"))
    for key, value in (contents.metadata or {}).items():
        print(printable(f"metadata {key}: {value}"))
    heading = ["name", "dtype", "shape", "strides", "order", "alignment", "bytes"]
    print_table([heading, *map(_as_row, tensors)], right_aligned=(5, 6))


def run(options: argparse.Namespace) -> int:
    """A file that cannot be read fails the job, but does not keep the others from being listed."""
    listed: list[tuple[Path, Contents]] = []
    for path in options.files:
        try:
            listed.append((path, read_contents(path)))
        except FAILURES as error:
            report_failure(error)
    if not options.json:
        for number, (path, contents) in enumerate(listed):
            print(end="\n" if number else "")
            _print(path, contents)
    elif listed:
        lines = [json.dumps(_as_json(path, tensor)) for path, contents in listed for tensor in contents.tensors]
        print("[" + ",\n ".join(lines) + "]")
    return 0 if len(listed) == len(options.files) else 1
