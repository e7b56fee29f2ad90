"""Every way that an array can enter restride. Each key begins with the operation that an error should name."""

import numpy as np

import restride

IMPORT_PATHS = {
    "view": restride.view,
    "from_dlpack": restride.from_dlpack,
    "copy src": restride.copy,
    "copy out": lambda array: restride.copy(np.zeros(()), array),
    "copy scale": lambda array: restride.copy(np.zeros(2), scale=array),
    "copy shift": lambda array: restride.copy(np.zeros(2), shift=array),
    "ascontiguous": restride.ascontiguous,
    "rearrange": lambda array: restride.rearrange(array, "... -> (...)"),
    "permute_inplace": lambda array: restride.permute_inplace(array, (0,)),
    "explain": restride.explain,
    "overlaps a": lambda array: restride.overlaps(array, np.zeros(2)),
    "overlaps b": lambda array: restride.overlaps(np.zeros(2), array),
}
