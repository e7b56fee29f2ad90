"""Describes any strided tensor layout, and moves data between any two at the speed of memcpy."""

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
