"""Permutes and converts an array that is spread over a Dask cluster: Dask moves the chunks, restride fills them.

    pip install 'dask[array,distributed]'
    python examples/dask_cluster.py

The cluster here is two processes on this machine. `Client("tcp://scheduler:8786")` would use a real one.
"""

from functools import partial

import dask.array as da
import numpy as np
from dask.distributed import Client, LocalCluster

import restride


def permute_chunk(chunk: np.ndarray, axes: tuple[int, ...], dtype: str) -> np.ndarray:
    return restride.copy(chunk.transpose(axes), dtype=dtype, threads=1)  # Dask already has a task on every core.


def permute(array: da.Array, axes: tuple[int, ...], dtype: str) -> da.Array:
    """`array.transpose(axes).astype(dtype)`, in one pass over each chunk, and with row-major chunks as the result."""
    task = partial(permute_chunk, axes=axes, dtype=dtype)
    return da.blockwise(task, axes, array, tuple(range(array.ndim)), meta=np.empty((0,) * array.ndim, dtype))


def main() -> None:
    volume = da.random.default_rng(0).integers(0, 4096, (150, 200, 250), np.uint16, chunks=(64, 128, 100))
    axes = (2, 0, 1)
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster):
        result = permute(volume, axes, "float32")
        np.testing.assert_array_equal(result.compute(), volume.compute().transpose(axes))
    print(f"{volume.dtype} {volume.shape} became {result.dtype} {result.shape}, in {result.npartitions} chunks")


if __name__ == "__main__":
    main()
