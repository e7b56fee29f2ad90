"""What only CuPy has."""

import gpu_libraries
import numpy as np
import pytest
from support import assert_same_bits, random_array

import restride


@pytest.fixture
def library():
    return gpu_libraries.load("cupy")


@pytest.fixture
def cupy(library):
    return library.module


def test_strides_may_be_negative_or_between_elements(cupy, library, rng):
    host = random_array(rng, (7, 6), np.complex64)
    src = library.put(host)
    assert_same_bits(restride.copy(src[::-1, ::-2]).get(), host[::-1, ::-2])
    uneven = cupy.ndarray((2, 3), host.dtype, src.data, (28, 8))
    assert_same_bits(restride.copy(uneven).get(), np.ndarray((2, 3), host.dtype, host, strides=(28, 8)))
    with pytest.raises(TypeError, match="copy: CuPy has no dtype for big-endian"):
        restride.copy(src, dtype=">c8")


def test_the_cpu_waits_for_work_on_managed_memory(cupy, library, rng):
    host = random_array(rng, (30, 40), np.int32)
    managed = cupy.ndarray(host.shape, host.dtype, cupy.cuda.malloc_managed(host.nbytes))
    source, blank = library.put(host), library.put(np.zeros_like(host))
    assert restride.view(managed).device.startswith("cuda_managed")
    readers = [
        lambda: restride.copy(managed, np.empty_like(host)),
        lambda: np.array(restride.view(managed)),
        lambda: np.array(restride.from_dlpack(managed, device="cpu")),
        lambda: restride.copy(managed).get(),
    ]
    with library.new_stream() as stream:
        for read in readers:
            library.assign(managed, blank)
            stream.synchronize()
            library.delay()
            library.assign(managed, source)
            assert_same_bits(read(), host)


@pytest.mark.skipif(gpu_libraries.IS_EMULATED, reason="the stand-in for CuPy has no graphs")
def test_a_graph_replays_its_copies(library, rng):
    host = random_array(rng, (30, 40))
    src, out, source = library.put(np.zeros_like(host)), library.put(np.zeros_like(host.T)), library.put(host)
    with library.new_stream() as stream:
        restride.copy(src.T, out)
        stream.begin_capture()
        restride.copy(src.T, out)
        graph = stream.end_capture()
        library.assign(src, source)
        graph.launch(stream)
        assert_same_bits(out.get(), host.T)
