"""CuPy. Arrays are read by their own fields, as its capsules round strides to whole elements and lack some dtypes."""

from typing import Any

import cupy

from restride import _core
from restride._core import ElementType, Layout, Tensor
from restride._libraries.base import Library


class _CuPy(Library):
    def view(self, array: Any) -> Tensor:
        memory, dtype = array.data, ElementType.of(array.dtype)
        return _core.import_memory(memory.ptr, array.shape, array.strides, dtype, array.__dlpack_device__(), memory)

    def allocate(self, like: Any, layout: Layout, dtype: ElementType) -> tuple[object, Tensor]:
        if (numpy_dtype := dtype.numpy) is None or not numpy_dtype.isnative:
            raise TypeError(f"CuPy has no dtype for {dtype}; pass a NumPy array as out")
        strides = tuple(stride * numpy_dtype.itemsize for stride in layout.strides)
        with like.device:
            memory = cupy.cuda.alloc(layout.size * numpy_dtype.itemsize)
        result = cupy.ndarray(layout.shape, numpy_dtype, memory, strides)
        return result, self.view(result)

    def current_stream(self, array: Any, gpu: int) -> int:
        return int(cupy.cuda.get_current_stream(gpu).ptr)


CUPY = _CuPy()
