"""A stand-in for as much of CuPy as restride and its tests use. Its GPU is the emulator, whose streams run late."""

import contextlib
import ctypes
import itertools
import os
from types import SimpleNamespace

import fake_dlpack as dl
import numpy as np

_runtime = ctypes.CDLL(os.environ["RESTRIDE_EMULATED_MODULE"])
_addresses = itertools.count(0x1000, 0x100)
_KINDS = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
# Nothing is freed, as work that is still queued may use it.
_kept = []


def _call(name, *arguments):
    getattr(_runtime, f"emulated_{name}")(*map(ctypes.c_void_p, arguments))


class Stream:
    def __init__(self, non_blocking):
        self.ptr = next(_addresses) if non_blocking else 0
        self._reached = np.ones(1, bool)

    def __enter__(self):
        _streams.append(self)
        return self

    def __exit__(self, *_):
        _streams.pop()

    @property
    def done(self):
        """Whether the last kernel has run."""
        return self._reached[0]

    def synchronize(self):
        _call("synchronize", self.ptr)


_streams = [Stream(non_blocking=False)]


def _allocate(size, device=dl.CUDA):
    _kept.append(block := np.full(size + 256, 0xA5, np.uint8))
    return SimpleNamespace(ptr=block.ctypes.data + -block.ctypes.data % 256, device=device)


cuda = SimpleNamespace(
    Stream=Stream,
    get_current_stream=lambda device_id=-1: _streams[-1],
    alloc=_allocate,
    malloc_managed=lambda size: _allocate(size, dl.CUDA_MANAGED),
)


class ndarray:
    device = contextlib.nullcontext()

    def __init__(self, shape, dtype, memptr, strides=None):
        interface = {"version": 3, "shape": shape, "typestr": f"V{dtype.itemsize}", "strides": strides}
        self._host = np.asarray(SimpleNamespace(__array_interface__={**interface, "data": (memptr.ptr, False)}))
        self._host = self._host.view(dtype)
        self.shape, self.dtype, self.data, self.strides = shape, dtype, memptr, strides or self._host.strides

    def __getitem__(self, key):
        part = self._host[key]
        return ndarray(
            part.shape, self.dtype, SimpleNamespace(**vars(self.data) | {"ptr": part.ctypes.data}), part.strides
        )

    def get(self):
        _streams[-1].synchronize()
        return self._host.copy()

    def __dlpack_device__(self):
        return self.data.device, 0

    def __dlpack__(self, *, stream=None, max_version=None, copy=None):
        if stream != -1:
            _call("wait", 0 if stream in (None, 1) else stream, _streams[-1].ptr)
        size = self.dtype.itemsize
        dtype, strides = (_KINDS[self.dtype.kind], 8 * size, 1), [stride // size for stride in self.strides]
        _kept.append(dl.Producer(self.data.ptr, self.shape, strides, dtype=dtype, device=self.__dlpack_device__()))
        return _kept[-1].capsule()


def asarray(host):
    array = ndarray(host.shape, host.dtype, _allocate(host.nbytes))
    array._host[...] = host
    return array


def from_dlpack(array):
    if hasattr(array, "__dlpack__"):
        array = array.__dlpack__(stream=_streams[-1].ptr or 1, max_version=(1, 0))
    _kept.append(managed := dl.read(array))
    tensor = managed.tensor
    dtype = np.dtype(f"{next(kind for kind, code in _KINDS.items() if code == tensor.code)}{tensor.bits // 8}")
    shape, strides = (
        tuple(tensor.shape[: tensor.ndim]),
        tuple(s * dtype.itemsize for s in tensor.strides[: tensor.ndim]),
    )
    memory = SimpleNamespace(ptr=tensor.data + tensor.byte_offset, device=dl.CUDA) if tensor.data else _allocate(0)
    return ndarray(shape, dtype, memory, strides)


def copyto(dst, src):
    """Between row-major arrays."""
    _call("transfer", src.data.ptr, dst.data.ptr, src._host.nbytes, _streams[-1].ptr)


def RawKernel(code, name):
    def launch(grid, block, arguments):
        stream = _streams[-1]
        _kept.append(flags := np.array([False, True]))
        stream._reached = flags[:1]
        _call("transfer", flags[1:].ctypes.data, flags.ctypes.data, 1, stream.ptr)

    return launch
