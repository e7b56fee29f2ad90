"""Describes any strided tensor layout, and moves data between any two at the speed of memcpy."""

from typing import TYPE_CHECKING

from restride._core import (
    Layout,
    StridePattern,
    Tensor,
    __version__,
    ascontiguous,
    copy,
    explain,
    from_dlpack,
    get_num_threads,
    overlaps,
    permute_inplace,
    rearrange,
    set_num_threads,
    view,
)

__all__ = [
    "Layout",
    "StridePattern",
    "Tensor",
    "__version__",
    "ascontiguous",
    "convert_file",
    "copy",
    "explain",
    "from_dlpack",
    "get_num_threads",
    "overlaps",
    "permute_inplace",
    "rearrange",
    "set_num_threads",
    "view",
]

if TYPE_CHECKING:
    from restride._files.convert import convert_file
else:

    def __getattr__(name: str) -> object:
        """Loads the file formats only for those who use them."""
        if name != "convert_file":
            raise AttributeError(f"module 'restride' has no attribute {name!r}")
        from restride._files.convert import convert_file

        return convert_file

    def __dir__() -> list[str]:
        return __all__
