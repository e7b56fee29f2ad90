"""PyTorch. Its C exchange API checks nothing, and exports a pointer for tensors that have no memory."""

import functools
from operator import attrgetter
from typing import Any

import torch
from torch.autograd import forward_ad

from restride import _core
from restride._core import ElementType, Layout, Tensor
from restride._libraries.base import Library
from restride._libraries.dlpack import import_dlpack

# Inside this, a tensor answers for its memory, whatever a subclass's __torch_function__ would say.
_past_subclasses = torch._C.DisableTorchFunctionSubclass


def _fault(tensor: torch.Tensor) -> str | None:
    """Why the tensor's memory does not hold its values, and what to do about it."""
    if (kind := type(tensor)) is not torch.Tensor and kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        return f"is a {kind.__name__}, which overrides __torch_dispatch__; pass the plain tensor that it wraps"
    if tensor.requires_grad:
        return "requires grad, and restride records no gradient; pass tensor.detach()"
    if tensor.is_conj():
        return "has its conjugate bit set; pass tensor.resolve_conj()"
    if tensor.is_neg():
        return "has its negation bit set; pass tensor.resolve_neg()"
    if tensor.is_nested:
        return "is nested; pass the tensors of tensor.unbind()"
    if tensor.layout is not torch.strided:
        return f"has the layout {tensor.layout}; pass tensor.to_dense()"
    if tensor.is_quantized:
        return "is quantised; pass tensor.dequantize() or tensor.int_repr()"
    if tensor.is_meta:
        return "is on the meta device, which has no memory; pass a tensor that holds data"
    if forward_ad._current_level >= 0 and forward_ad.unpack_dual(tensor).tangent is not None:
        return "has a tangent, and restride records no gradient; pass tensor.detach()"
    return None


# The extension reads a plain tensor unaided if these are all false, so they must catch each fault that its export
# would not. Nested, sparse and meta tensors have no sizes, storage or address to export; and while any tensor may have
# a tangent, it leaves them all to `_fault`.
_SIGNS_OF_FAULT = (attrgetter("requires_grad"), torch.Tensor.is_conj, torch.Tensor.is_neg, attrgetter("is_quantized"))


def _export(tensor: torch.Tensor, storage: torch.UntypedStorage) -> Tensor:
    """The view holds the storage and not `tensor`, which may be given another, as by `set_` or a module's `to`."""
    if type(tensor).__dlpack__ is not torch.Tensor.__dlpack__:
        return import_dlpack(tensor)
    view = _core.borrow_by_exchange_api(tensor, storage)
    # restride works on the current stream, so PyTorch need not order it with another.
    return import_dlpack(tensor.detach(), stream=-1 if tensor.is_cuda else None) if view is None else view


def _view(tensor: torch.Tensor) -> Tensor:
    if fault := _fault(tensor):
        raise BufferError(f"the PyTorch tensor {fault}")
    storage = tensor.untyped_storage()
    view = _export(tensor, storage)
    if span := _core.byte_span(view):
        needed, held = tensor.storage_offset() * tensor.element_size() + span, storage.nbytes()
        if needed > held:
            raise BufferError(f"the PyTorch tensor spans {needed} bytes, but its storage holds {held}; restore it")
        if not storage.data_ptr():
            raise BufferError("the PyTorch tensor is a placeholder with no memory; pass a tensor that holds data")
    return view


def _device_of(tensor: torch.Tensor) -> torch.device:
    if type(tensor) is torch.Tensor:
        return tensor.device
    with _past_subclasses():
        return tensor.device


@functools.cache
def _dtype_named(name: str) -> torch.dtype:
    dtype = getattr(torch, name.replace("fnx2", "fn_x2"), None)
    if not isinstance(dtype, torch.dtype):
        raise TypeError(f"PyTorch has no dtype for {name}; pass a NumPy array as out")
    return dtype


class _Torch(Library):
    def view(self, array: Any) -> Tensor:
        try:
            if type(array) is torch.Tensor:
                return _view(array)
            with _past_subclasses():
                return _view(array)
        except (RuntimeError, TypeError, ValueError) as error:
            reason = str(error).partition("\n")[0]
            raise BufferError(f"PyTorch cannot export the tensor: {reason}") from error

    def allocate(self, like: Any, layout: Layout, dtype: ElementType) -> tuple[object, Tensor]:
        # PyTorch allocates, as a tensor that it imported could never be resized.
        torch_dtype = _dtype_named(str(dtype))
        try:
            result = torch.empty_strided(layout.shape, layout.strides, dtype=torch_dtype, device=_device_of(like))
        except RuntimeError as error:
            raise MemoryError(f"PyTorch cannot allocate {dtype} of shape {layout.shape}") from error
        # A mode or a transform, if one is active, may have made a stand-in.
        is_plain = type(result) is torch.Tensor and not torch._C._are_functorch_transforms_active()
        # Nobody else has the result yet, so it can stand for its storage.
        view = _core.borrow_by_exchange_api(result, result) if is_plain else None
        return result, self.view(result) if view is None else view

    def current_stream(self, array: Any, gpu: int) -> int:
        return int(torch._C._cuda_getCurrentRawStream(gpu))

    def is_pinned(self, array: Any) -> bool:
        with _past_subclasses():
            return bool(array.is_pinned())

    def alias(self, array: Any, tensor: Tensor) -> object:
        return array.as_strided(tensor.shape, tensor.layout.strides)

    # Autograd would otherwise use the new values in place of those that it saved.
    written = staticmethod(torch.autograd.graph.increment_version)


TORCH = _Torch()
_core.introduce_torch(TORCH, torch.Tensor, torch.dtype, _SIGNS_OF_FAULT, forward_ad)
