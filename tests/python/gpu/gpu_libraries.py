"""What the tests need of each library that has arrays on a GPU. None of it goes through restride."""

import ctypes
import functools
import os
from dataclasses import dataclass

import fake_dlpack as dl
import numpy as np
import pytest

import restride

IS_EMULATED = bool(os.environ.get("RESTRIDE_EMULATED_MODULE"))
# Long enough, at a tenth of a second or so, that the host is always ahead.
DELAY_CYCLES = 200_000_000


@functools.cache
def has_gpu():
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


class Torch:
    def __init__(self):
        self.module = pytest.importorskip("torch")
        self.result_type = self.module.Tensor

    def put(self, host):
        """A row-major array that is ready for every stream."""
        return self.module.from_numpy(np.array(host, order="C")).to("cuda")

    def get(self, array):
        """Waits for the current stream alone."""
        return (array if isinstance(array, self.module.Tensor) else self.module.from_dlpack(array)).cpu().numpy()

    def new_stream(self):
        """One that does not wait for the default stream."""
        return self.module.cuda.Stream()

    def using(self, stream):
        return self.module.cuda.stream(stream)

    def delay(self):
        self.module.cuda._sleep(DELAY_CYCLES)

    def assign(self, dst, src):
        dst.copy_(src)

    def is_busy(self, stream):
        return not stream.query()


class CuPy:
    def __init__(self):
        self.module = pytest.importorskip("cupy")
        self.result_type = self.module.ndarray
        self.spin = self.module.RawKernel(
            'extern "C" __global__ void spin(long long n) { for (n += clock64(); clock64() < n;); }', "spin"
        )

    def put(self, host):
        array = self.module.asarray(np.array(host, order="C"))
        self.module.cuda.get_current_stream().synchronize()
        return array

    def get(self, array):
        return (array if isinstance(array, self.module.ndarray) else self.module.from_dlpack(array)).get()

    def new_stream(self):
        return self.module.cuda.Stream(non_blocking=True)

    def using(self, stream):
        return stream

    def delay(self):
        self.spin((1,), (1,), (np.int64(DELAY_CYCLES),))

    def assign(self, dst, src):
        self.module.copyto(dst, src)

    def is_busy(self, stream):
        return not stream.done


class Jax:
    def __init__(self):
        self.module = pytest.importorskip("jax")
        self.result_type = self.module.Array
        if self.module.default_backend() != "gpu":
            pytest.skip("this JAX cannot use the GPU")

    def put(self, host):
        return self.module.numpy.array(host)

    def get(self, array):
        return np.asarray(array if isinstance(array, self.module.Array) else self.module.numpy.from_dlpack(array))


@dataclass
class Wrapper:
    """A CuPy array, which restride does not see as one."""

    array: object
    library: "Plain"


class PlainWrapper(Wrapper):
    def __dlpack__(self, **keywords):
        with self.library.current_stream():
            return self.array.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class Plain(CuPy):
    """A producer that names no stream. It works on CuPy's, unless it `stays` on one of its own."""

    wrapper = PlainWrapper

    def __init__(self, stays=False):
        super().__init__()
        self.result_type = restride.Tensor
        self.stream = self.new_stream() if stays else None

    def current_stream(self):
        return self.module.cuda.get_current_stream() if self.stream is None else self.stream

    def put(self, host):
        return self.wrapper(super().put(host), self)

    def get(self, array):
        return super().get(array.array if isinstance(array, Wrapper) else array)

    def assign(self, dst, src):
        super().assign(dst.array, src.array)


class Exchanging(Plain):
    """A producer that has the C exchange API alone."""

    def __init__(self, stays=False):
        super().__init__(stays)

        def export(wrapper, out):
            managed = dl.read(wrapper.array.__dlpack__(stream=-1, max_version=(1, 0)))
            dl.rename_capsule(managed.capsule, b"used_dltensor_versioned")
            out[0] = ctypes.addressof(managed)
            return 0

        def name_stream(_device_type, _gpu, out):
            out[0] = self.current_stream().ptr
            return 0

        self.table = dl.ExchangeAPI((1, 3), export=dl.Exporter(export), current_stream=dl.StreamGetter(name_stream))
        capsule = dl.new_capsule(ctypes.addressof(self.table), b"dlpack_exchange_api", None)
        self.wrapper = type("ExchangingWrapper", (Wrapper,), {"__dlpack_c_exchange_api__": capsule})


@functools.cache
def load(name):
    if IS_EMULATED and name in ("torch", "jax"):
        pytest.skip("it cannot use an emulated GPU")
    if not IS_EMULATED and not has_gpu():
        pytest.skip("there is no GPU")
    return {"torch": Torch, "cupy": CuPy, "jax": Jax, "plain": Plain, "exchanging": Exchanging}[name]()
