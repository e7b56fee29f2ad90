"""`restride explain`."""

import argparse

import numpy as np
from numpy.lib.stride_tricks import as_strided

import restride
from restride.cli._arguments import checked, element_type, integers, permutation, shape

SUMMARY = "show how restride would copy a layout into row-major order"
EXAMPLES = """examples:
  restride explain --shape 4096x4096 --permute 1,0
  restride explain --shape 64,224,224,3 --dtype uint8 --permute 0,3,1,2 --to float32
  restride explain --shape '(1080, 1920, 3)' --strides 5760,3,-1 --dtype uint8"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--shape", type=checked(shape), required=True, help="the source's extents: 2,3,4 or 2x3x4 or '(2, 3, 4)'")
    add("--strides", type=checked(integers), help="its strides, in elements (default: row-major)")
    add("--dtype", type=checked(element_type), metavar="T", help="its dtype (default: float32)")
    add("--permute", type=checked(permutation), metavar="AXES", help="the result's axes, as in NumPy")
    add("--to", type=checked(element_type), metavar="T", help="the result's dtype")


def run(options: argparse.Namespace) -> int:
    rank = len(options.shape)
    for name in ("strides", "permute"):
        if (values := getattr(options, name)) is not None and len(values) != rank:
            options.parser.error(f"--{name} {values} has {len(values)} entries, but the shape has {rank} axes")
    strides = restride.Layout.contiguous(options.shape).strides if options.strides is None else options.strides
    layout = restride.Layout(0, options.shape, strides)
    if options.permute is not None:
        layout = layout.permute(options.permute)

    # `explain` touches no element, so one will do for an array of any size. NumPy strides only types of its own.
    dtype = np.dtype(np.float32) if options.dtype is None else options.dtype
    element = np.empty(1, f"V{dtype.itemsize}")
    byte_strides = [stride * dtype.itemsize for stride in layout.strides]
    if any(abs(stride) >= 2**63 for stride in byte_strides):
        raise ValueError(f"the strides {layout.strides} of {dtype} do not fit in 64 bits when counted in bytes")
    source = as_strided(element, layout.shape, byte_strides)
    print(restride.explain(source.view(dtype), dtype=options.to).rstrip())
    return 0
