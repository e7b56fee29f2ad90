"""The GPU gives the CPU's results, to every library."""

import itertools

import numpy as np
import pytest
from support import address, assert_same_bits, random_array, random_shape, random_strided

import restride
from restride import Layout

INTEGERS = ["bool", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8"]
NUMBERS = [*INTEGERS, "f2", "bfloat16", "f4", "f8", "float8_e4m3fn", "float8_e5m2", "c8", "c16"]


def put_view(library, storage, view):
    """The storage on the GPU, and the same view of it there."""
    array = library.put(storage)
    offset, strides = (address(view) - address(storage)) // view.itemsize, [s // view.itemsize for s in view.strides]
    return array, restride.view(array).with_layout(Layout(offset, view.shape, strides))


def download(tensor):
    """For types that only restride knows."""
    return restride.copy(tensor, np.empty(tensor.shape, tensor.dtype))


@pytest.mark.parametrize("shape", [(), (0, 3), (1,), (37, 5, 3)])
def test_a_result_is_of_the_sources_kind_and_on_its_device(library, rng, shape):
    host = random_array(rng, shape, np.int16)
    src = library.put(host)
    result = restride.copy(src, dtype="float32")
    assert isinstance(result, library.result_type)
    assert restride.view(result).device == restride.view(src).device == "cuda:0"
    assert restride.view(result).address % 64 == 0
    assert_same_bits(library.get(result), host.astype("f4"))
    assert restride.ascontiguous(src) is src


def test_rearrange_and_explain(library, rng):
    host = random_array(rng, (2, 12, 10, 3), np.uint8)
    src = library.put(host)
    result = restride.rearrange(src, "n (h p) w c -> n c h (p w)", p=4)
    assert isinstance(result, library.result_type)
    assert_same_bits(library.get(result), host.transpose(0, 3, 1, 2).reshape(2, 3, 3, 40))
    assert "cuda:0" in restride.explain(src, dtype="float16")


@pytest.mark.parametrize("order", ["F", (0, 2, 3, 1)])
def test_orders(writable, rng, order):
    host = random_array(rng, (2, 3, 14, 15))
    result = restride.ascontiguous(writable.put(host), order)
    assert restride.view(result).byte_strides == restride.copy(host, order=order).strides
    assert_same_bits(writable.get(result), host)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "c8"])
def test_any_source(library, rng, dtype):
    for _ in range(8):
        storage, host = random_strided(rng, random_shape(rng, max_extent=12), dtype)
        result = restride.copy(put_view(library, storage, host)[1])
        assert type(result) is restride.Tensor and result.device == "cuda:0"
        assert_same_bits(library.get(result), host)


@pytest.mark.parametrize("route", ["gpu to gpu", "host to gpu", "gpu to host"])
def test_any_destination_is_written_and_its_gaps_are_not(writable, rng, route):
    for _ in range(15):
        shape = random_shape(rng, max_extent=12)
        (src_storage, src), (storage, out) = random_strided(rng, shape, "i2"), random_strided(rng, shape, "f4")
        device_storage, device_out = put_view(writable, storage, out)
        source = put_view(writable, src_storage, src)[1] if route.startswith("gpu") else src
        before = storage.copy()
        restride.copy(source, device_out if route.endswith("gpu") else out)
        actual = writable.get(device_storage) if route.endswith("gpu") else storage.copy()
        storage[...], out[...] = before, src
        assert_same_bits(actual, storage)


def test_libraries_mix(library, other, rng):
    host = random_array(rng, (33, 65))
    out = other.put(np.zeros_like(host))
    assert restride.copy(library.put(host), out) is out
    assert_same_bits(other.get(out), host)


@pytest.mark.parametrize("saturate", [False, True])
def test_every_conversion_gives_the_cpus_bits(streamed, rng, saturate):
    seed = restride.view(streamed.put(np.zeros((9, 17), "f4")))
    for source, target in itertools.product(NUMBERS, repeat=2):
        if source[0] == "c" and target[0] != "c":
            continue
        src = restride.copy(seed, dtype=source)
        host = random_array(rng, src.shape, src.dtype)
        restride.copy(host, src)
        actual = download(restride.copy(src.permute((1, 0)), dtype=target, saturate=saturate))
        expected = restride.copy(host.T, dtype=target, saturate=saturate)
        with np.errstate(invalid="ignore"):
            is_number = ~np.isnan(expected)  # The payload of a NaN may differ.
            assert np.array_equal(~np.isnan(actual), is_number), (source, target)
        assert actual[is_number].tobytes() == expected[is_number].tobytes(), (source, target)


@pytest.mark.parametrize("channels", [3, 200])
def test_scale_and_shift_may_be_anywhere(library, rng, channels):
    host = random_array(rng, (5, 7, channels), np.uint8)
    scale, shift = rng.random((2, channels), np.float32)
    src, expected = library.put(host), restride.copy(host, dtype="f4", scale=scale, shift=shift)
    for scale_as, shift_as in itertools.product([np.ndarray.tolist, np.asarray, library.put], repeat=2):
        result = restride.copy(src, dtype="f4", scale=scale_as(scale), shift=shift_as(shift))
        assert_same_bits(library.get(result), expected)
    assert_same_bits(library.get(restride.copy(src, dtype="f4", scale=0.5, shift=1)), host * np.float32(0.5) + 1)


def test_a_source_may_overlap_its_destination(writable, rng):
    host = random_array(rng, (70, 70))
    array = writable.put(host)
    restride.copy(restride.view(array).permute((1, 0))[::-1], array)
    assert_same_bits(writable.get(array), host.T[::-1])


def test_dlpacks_copies(writable, rng):
    host = random_array(rng, (6, 7))
    tensor = restride.view(writable.put(host))[::-1]
    copied = restride.from_dlpack(tensor, copy=True)
    assert copied.device == "cuda:0" and not restride.overlaps(copied, tensor)
    assert_same_bits(writable.get(copied), host[::-1])
    assert_same_bits(download(restride.view(tensor.__dlpack__(copy=True))), host[::-1])
    assert_same_bits(np.asarray(restride.from_dlpack(tensor, device="cpu")), host[::-1])
    assert_same_bits(np.asarray(restride.view(tensor.__dlpack__(dl_device=(1, 0)))), host[::-1])
    with pytest.raises(BufferError, match="cuda:0 to cpu"):
        tensor.__dlpack__(dl_device=(1, 0), copy=False)


def test_refusals_write_nothing(writable):
    array = writable.put(np.arange(6, dtype="f4").reshape(2, 3))
    with pytest.raises(BufferError, match=r"permute_inplace: .*cuda:0"):
        restride.permute_inplace(array, (1, 0))
    with pytest.raises(BufferError, match="copy: scale is on cuda:0"):
        restride.copy(np.zeros((2, 3)), scale=array)
    with pytest.raises(ValueError, match="copy: "):
        restride.copy(np.zeros(4, "f4"), array)
    assert writable.get(array).ravel().tolist() == list(range(6))
