"""JAX. Its arrays are immutable and row-major, and it narrows 64-bit types unless told not to."""

from typing import Any

import jax

from restride._core import ElementType, Layout, Tensor
from restride._libraries.base import Library
from restride._libraries.dlpack import import_dlpack
from restride._libraries.numpy import NUMPY


def _is_on_host(array: Any) -> bool:
    return bool(array.device.platform == "cpu")


class _Jax(Library):
    def view(self, array: Any) -> Tensor:
        if isinstance(array, jax.core.Tracer):
            raise TypeError("a traced JAX value has no memory; call restride outside jit, or by jax.pure_callback")
        if array.is_deleted():
            raise BufferError("the JAX array has been deleted or donated")
        try:
            # JAX exports legacy capsules, which cannot say that they are read-only.
            return import_dlpack(array, readonly=True)
        except (RuntimeError, AttributeError) as error:
            raise BufferError(f"JAX cannot export the array: {error}") from error

    def allocate(self, like: Any, layout: Layout, dtype: ElementType) -> tuple[object, Tensor]:
        if not layout.is_contiguous():
            raise ValueError(
                f"JAX arrays are row-major, so the result cannot have strides {layout.strides}; "
                "use order='C', or pass a NumPy array as out"
            )
        if (numpy_dtype := dtype.numpy) is None or not numpy_dtype.isnative:
            raise TypeError(f"JAX has no dtype for {dtype}; pass a NumPy array as out")
        if (narrowed := jax.dtypes.canonicalize_dtype(numpy_dtype)) != numpy_dtype:
            raise TypeError(f"JAX would narrow {dtype} to {narrowed}; set jax_enable_x64, or pass a NumPy array as out")
        if _is_on_host(like):
            return NUMPY.allocate(like, layout, dtype)
        # JAX holds most of a GPU's memory, so it must allocate. Nobody sees the array until it has been written.
        try:
            with jax.default_device(like.device), jax.ensure_compile_time_eval():
                result = jax.numpy.empty(layout.shape, numpy_dtype)
            return result, import_dlpack(result)
        except RuntimeError as error:
            if "RESOURCE_EXHAUSTED" in str(error):
                raise MemoryError(f"JAX cannot allocate {dtype} of shape {layout.shape}") from error
            raise

    def publish(self, result: Any, like: Any) -> object:
        # JAX adopts aligned memory as it is. Like its own results, this one is committed only if its source was.
        with jax.default_device(like.device):
            return jax.device_put(result, like.device if like.committed else None, may_alias=True)


JAX = _Jax()
