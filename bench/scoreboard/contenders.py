"""How each library does a job: a function to time, or None where it has no way."""

import ctypes
import os

import numpy as np
import torch
from jobs import Job
from timing import Call

import restride

# The peers that are loaded from a shared library, and the variable that names its file.
LIBRARY_VARIABLES = {"onednn": "DNNL_LIBRARY", "hptt": "HPTT_LIBRARY"}


def library(peer: str) -> ctypes.CDLL:
    return ctypes.CDLL(os.environ[LIBRARY_VARIABLES[peer]])


def with_restride(job: Job) -> Call | None:
    restride.set_num_threads(job.threads)
    copy, view, out = restride.copy, job.view, job.out
    return lambda: copy(view, out=out)


def with_numpy(job: Job) -> Call | None:
    copy, view, out = np.copyto, job.view, job.out
    return lambda: copy(out, view, casting="unsafe")


def as_tensor(array: np.ndarray) -> torch.Tensor:
    """On the same memory. PyTorch does not know ml_dtypes' types, so they go as integers."""
    words = array if array.dtype.isbuiltin == 1 else array.view(f"i{array.itemsize}")
    return torch.from_numpy(words).view(getattr(torch, array.dtype.name))


def torch_source(job: Job) -> torch.Tensor:
    """The job's elements, neither flipped nor permuted."""
    picks = [range(*part.indices(extent)) for part, extent in zip(job.index, job.base.shape, strict=False)]
    ends = [(pick[0], pick[-1]) for pick in picks]
    forward = tuple(slice(min(end), max(end) + 1, abs(pick.step)) for end, pick in zip(ends, picks, strict=True))
    return as_tensor(job.base)[forward]


def with_torch(job: Job) -> Call | None:
    torch.set_num_threads(job.threads)
    source, out, flips = torch_source(job), as_tensor(job.out), job.flipped_axes
    if flips:  # torch has no negative strides, so its users pay for a flipped temporary
        return lambda: out.copy_(source.flip(flips).permute(job.axes))
    view = source.permute(job.axes)
    return lambda: out.copy_(view)


def with_xla(job: Job) -> Call | None:
    import jax

    if not job.out.flags.c_contiguous:
        return None
    jax.config.update("jax_enable_x64", True)
    program = jax.jit(
        lambda base, _: base[job.index].transpose(job.axes).astype(job.out.dtype),
        donate_argnums=1,
        keep_unused=True,
    )
    base = jax.numpy.array(job.base)
    result = [program(base, jax.numpy.zeros(job.out.shape, job.out.dtype))]
    job.out[...] = np.array(result[0])

    def call() -> None:
        result[0] = program(base, result[0]).block_until_ready()

    return call


def with_opencv(job: Job) -> Call | None:
    import cv2

    base, out = job.base, job.out
    if not out.flags.c_contiguous or base.dtype != out.dtype or base.dtype.name not in ("uint8", "float32", "float64"):
        return None
    cv2.setNumThreads(job.threads)
    move = (job.axes, job.flipped_axes)
    if base.ndim == 2 and move == ((1, 0), []) and not job.index:
        return lambda: cv2.transpose(base, out)
    if base.ndim != 3:
        return None
    if base.shape[0] == 3 and move == ((1, 2, 0), []) and not job.index:
        return lambda: cv2.merge(list(base), out)
    if base.shape[2] == 4 and move == ((0, 1, 2), []) and out.shape == (*base.shape[:2], 3):
        return lambda: cv2.cvtColor(base, cv2.COLOR_RGBA2RGB, out)
    if base.shape[2] != 3 or base.size != out.size:
        return None
    calls: dict[str, Call] = {
        str(((2, 0, 1), [])): lambda: cv2.split(base, list(out)),
        str(((0, 1, 2), [2])): lambda: cv2.cvtColor(base, cv2.COLOR_BGR2RGB, out),
        str(((0, 1, 2), [1])): lambda: cv2.flip(base, 1, out),
        str(((1, 0, 2), [1])): lambda: cv2.rotate(base, cv2.ROTATE_90_COUNTERCLOCKWISE, out),
    }
    return calls.get(str(move))


DNNL_TYPES = {"float16": 1, "bfloat16": 2, "float32": 3, "uint8": 6, "float64": 7, "float8_e4m3fn": 10}
DNNL_MAX_RANK, DNNL_CPU, DNNL_IN_ORDER, DNNL_ARG_FROM, DNNL_ARG_TO = 12, 1, 1, 1, 17


class DnnlArgument(ctypes.Structure):
    _fields_ = (("role", ctypes.c_int), ("memory", ctypes.c_void_p))


def with_onednn(job: Job) -> Call | None:
    dnnl = library("onednn")
    if job.flipped_axes or job.view.ndim > DNNL_MAX_RANK or {job.view.dtype.name, job.out.dtype.name} - set(DNNL_TYPES):
        return None

    def create(function: str, *arguments: object) -> ctypes.c_void_p:
        handle = ctypes.c_void_p()
        if getattr(dnnl, function)(ctypes.byref(handle), *arguments):
            raise NotImplementedError(function)
        return handle

    def describe(array: np.ndarray) -> ctypes.c_void_p:
        dims = ctypes.c_int64 * DNNL_MAX_RANK
        strides = (stride // array.itemsize for stride in array.strides)
        kind = DNNL_TYPES[array.dtype.name]
        return create("dnnl_memory_desc_create_with_strides", array.ndim, dims(*array.shape), kind, dims(*strides))

    def memory(array: np.ndarray) -> ctypes.c_void_p:
        return create("dnnl_memory_create", describe(array), engine, ctypes.c_void_p(array.ctypes.data))

    try:
        engine = create("dnnl_engine_create", DNNL_CPU, ctypes.c_size_t(0))
        stream = create("dnnl_stream_create", engine, DNNL_IN_ORDER)
        plan = create("dnnl_reorder_primitive_desc_create", describe(job.view), engine, describe(job.out), engine, None)
        reorder = create("dnnl_primitive_create", plan)
        arguments = (DnnlArgument * 2)((DNNL_ARG_FROM, memory(job.view)), (DNNL_ARG_TO, memory(job.out)))
    except NotImplementedError:
        return None
    return lambda: dnnl.dnnl_primitive_execute(reorder, stream, 2, arguments)


def with_hptt(job: Job) -> Call | None:
    hptt = library("hptt")
    kinds = {"float32": ("s", ctypes.c_float), "float64": ("d", ctypes.c_double)}
    if job.index or job.base.ndim < 2 or job.base.dtype != job.out.dtype or job.base.dtype.name not in kinds:
        return None
    if not job.out.flags.c_contiguous:
        return None
    # Its streaming stores fault on rows that are not 32-byte aligned.
    if job.out.ctypes.data % 32 == 0 and job.out.strides[-2] % 32:
        return None
    letter, scalar = kinds[job.base.dtype.name]
    function, ints = getattr(hptt, f"{letter}TensorTranspose"), ctypes.c_int * job.base.ndim
    source = (scalar(1), ctypes.c_void_p(job.base.ctypes.data), ints(*job.base.shape), None)
    target = (scalar(0), ctypes.c_void_p(job.out.ctypes.data), None)
    arguments = (ints(*job.axes), job.base.ndim, *source, *target, job.threads, 1)
    return lambda: function(*arguments)


PEERS = {
    "numpy": with_numpy,
    "torch": with_torch,
    "xla": with_xla,
    "opencv": with_opencv,
    "onednn": with_onednn,
    "hptt": with_hptt,
}
CONTENDERS = {"restride": with_restride, **PEERS}
