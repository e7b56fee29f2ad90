"""Decides, from headers alone, what a conversion does to each tensor. Every refusal comes from here or earlier."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from restride._files.change import Change
from restride._files.contents import DType, StoredTensor, is_float
from restride._files.formats import NPY, SAFETENSORS, Format
from restride._files.selection import Selection, some_names


def _is_quantised(tensor: StoredTensor) -> bool:
    return tensor.dtype_name.startswith(("float8", "F8_", "F6_", "F4"))


@dataclass(frozen=True)
class Recipe:
    permute: Sequence[int] | None
    pattern: str | None
    sizes: Mapping[str, int]
    order: str
    dtype: DType | None
    selection: Selection
    source_format: Format
    target_format: Format

    def __post_init__(self) -> None:
        if self.permute is not None and self.pattern is not None:
            raise ValueError("give a permutation or a pattern, not both")
        if self.sizes and self.pattern is None:
            raise ValueError("sizes are for the axes of a pattern, and none is given")
        if self.order not in ("C", "F"):
            raise ValueError(f"the order must be 'C' or 'F', not {self.order!r}")
        if self.order == "F" and self.target_format is SAFETENSORS:
            raise ValueError("safetensors is always row-major; write a .npy file, or reverse the axes with --permute")

    def apply(self, tensors: Sequence[StoredTensor]) -> list[Change]:
        """One change for each tensor of the new file."""
        selected = self.selection.apply(tensors)
        if self.target_format is NPY:
            if len(selected) != 1:
                names = f" ({some_names(selected)})" if selected else ""
                raise ValueError(f"a .npy file holds one tensor, not {len(selected)}{names}; choose with --tensors")
            tensors = selected
        reshaped = self._understood(selected) if self.permute is not None or self.pattern is not None else []
        retyped = self._to_retype(selected) if self.dtype is not None else []
        reshaped_names, retyped_names = {t.name for t in reshaped}, {t.name for t in retyped}
        return [self._change(t, t.name in reshaped_names, t.name in retyped_names) for t in tensors]

    @staticmethod
    def _understood(selected: list[StoredTensor]) -> list[StoredTensor]:
        unknown = [tensor for tensor in selected if isinstance(tensor.dtype, str)]
        if unknown:
            fault = f"restride does not know the dtype of {some_names(unknown)}"
            if len(unknown) == len(selected):
                raise ValueError(f"no selected tensor can be changed: {fault}")
            warnings.warn(f"{fault}; left unchanged", stacklevel=2)
        return [tensor for tensor in selected if not isinstance(tensor.dtype, str)]

    def _to_retype(self, selected: list[StoredTensor]) -> list[StoredTensor]:
        if NPY in (self.source_format, self.target_format) or self.selection.globs:
            return self._understood(selected)
        if self.selection:
            known = self._understood(selected)
            # Indices and masks that were merely not excluded would be damaged.
            floats = [tensor for tensor in known if is_float(tensor.dtype)]
            if floats and (others := [tensor for tensor in known if not is_float(tensor.dtype)]):
                message = f"keeping the dtype of tensors that are not floats: {some_names(others)}"
                warnings.warn(f"{message}; --tensors would convert them", stacklevel=2)
            return floats or known
        if quantised := [tensor for tensor in selected if _is_quantised(tensor)]:
            raise ValueError(
                f"it holds float8 or narrower tensors ({some_names(quantised)}), whose scales must keep their "
                "precision; say what to convert with --tensors or --exclude"
            )
        if floats := [tensor for tensor in selected if is_float(tensor.dtype)]:
            return floats
        raise ValueError("it holds no float tensor; say what to convert with --tensors")

    def _change(self, tensor: StoredTensor, reshape: bool, retype: bool) -> Change:
        permute, pattern = (self.permute, self.pattern) if reshape else (None, None)
        try:
            change = Change.of(tensor, permute, pattern, self.sizes, self.order)
        except (ValueError, IndexError) as error:
            hint = "; narrow the selection with --rank or --tensors" if self.source_format is SAFETENSORS else ""
            raise ValueError(f"tensor {tensor.name!r}: {error}{hint}") from None
        dtype = self.dtype if retype and self.dtype is not None else tensor.dtype
        if isinstance(dtype, str):
            return change
        if self.target_format is SAFETENSORS and dtype.byteorder == ">" and dtype.kind in "iufc":
            dtype = dtype.newbyteorder("<")
        try:
            return change.converted(dtype)
        except (ValueError, TypeError) as error:
            raise ValueError(f"tensor {tensor.name!r}: {error}") from None
