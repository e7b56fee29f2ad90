"""What restride knows about each array library: one module apiece, and the choice between them.

The extension itself reads a plain `ndarray`, a `Tensor` and PyTorch's ordinary tensors. All others enter by the
`view` of their library.
"""

import functools
import sys

import numpy as np

from restride._libraries.base import Library
from restride._libraries.numpy import NUMPY
from restride._libraries.other import OTHER


@functools.lru_cache(maxsize=256)
def library_of(kind: type) -> Library:
    # A library that has not been imported has made no arrays, so restride never has to import one.
    if (torch := sys.modules.get("torch")) and issubclass(kind, torch.Tensor):
        from restride._libraries.torch import TORCH

        return TORCH
    if (jax := sys.modules.get("jax")) and issubclass(kind, (jax.Array, jax.core.Tracer)):
        from restride._libraries.jax import JAX

        return JAX
    if (cupy := sys.modules.get("cupy")) and issubclass(kind, cupy.ndarray):
        from restride._libraries.cupy import CUPY

        return CUPY
    if not issubclass(kind, np.ndarray) and OTHER.accepts(kind):
        return OTHER
    return NUMPY


def in_data_loader_worker() -> bool:
    """Whether this process is one of several that PyTorch started to share the cores."""
    data = sys.modules.get("torch.utils.data")
    return data is not None and data.get_worker_info() is not None
