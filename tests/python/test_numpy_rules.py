"""Where the memory of a NumPy array or a buffer is not its whole meaning."""

import array
import ctypes
import os

import ml_dtypes
import numpy as np
import pytest
from import_paths import IMPORT_PATHS
from support import address, assert_same_bits, random_array

import restride


@pytest.mark.parametrize("path", IMPORT_PATHS)
@pytest.mark.parametrize(
    ("refused", "message"),
    [
        (np.ma.masked_array([1.0, 2.0], [True, False]), "mask"),
        (np.array([None, 1]), "Python objects"),
        (np.zeros(2, [("a", "f4"), ("b", "O")]).view(np.recarray), "Python objects"),
        (memoryview(np.array([None, 1])), "Python objects"),
        (np.array(["a", "b"], getattr(np.dtypes, "StringDType", np.dtypes.ObjectDType)()), "Python objects"),
        (np.zeros(2, []), "no bytes"),
    ],
)
def test_refusals(path, refused, message):
    with pytest.raises(TypeError, match=f"^{path.split()[0]}: .*{message}"):
        IMPORT_PATHS[path](refused)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("M8[s]", "M8[ns]"),
        ("M8[s]", "m8[s]"),
        ("M8[s]", "i8"),
        ("<U2", ">U2"),
        ("S8", "U2"),
        ("i4,f4", "f4,i4"),
        (ml_dtypes.int4, ml_dtypes.uint4),
        (ml_dtypes.float8_e4m3fnuz, ml_dtypes.float8_e4m3fn),
    ],
)
def test_types_of_one_size_are_not_confused(source, target):
    src = np.zeros(2, source)
    for keywords in ({"out": np.zeros(2, target)}, {"out": restride.view(np.zeros(2, target))}, {"dtype": target}):
        with pytest.raises(TypeError, match="copy: cannot convert"):
            restride.copy(restride.view(src)[::-1], **keywords)


def test_a_selection_of_fields_is_read_but_not_written(rng):
    records, others = random_array(rng, (5,), "i4,i4,i4"), np.zeros(5, "i4,i4,i4")
    assert restride.copy(records[["f0", "f2"]]).tolist() == records[["f0", "f2"]].tolist()
    with pytest.raises(ValueError, match="field by field"):
        restride.copy(records[["f0", "f2"]], others[["f0", "f2"]])
    restride.copy(records["f1"], others["f2"])
    assert others.tolist() == [(0, 0, n) for n in records["f1"]]


def test_a_selection_of_nested_fields_is_not_written():
    records = np.zeros(5, [("pair", "i4,i4,i4", (2,)), ("tag", "u1")])
    selection = records["pair"][["f0", "f2"]]
    with pytest.raises(ValueError, match="field by field"):
        restride.copy(np.ones_like(selection), selection)


def test_padded_records_are_written(rng):
    dtype = np.dtype("u1,i8", align=True)
    src = random_array(rng, (4,), dtype)
    assert restride.copy(src, np.zeros(8, dtype)[::2]).tolist() == src.tolist()


def test_results_are_plain_ndarrays(tmp_path):
    mapped = np.memmap(tmp_path / "a", np.int16, "w+", shape=(3,))
    mapped[:] = 1, 2, 3
    buffers = [b"\1\2\3", bytearray([1, 2, 3]), array.array("d", [1, 2, 3]), (ctypes.c_int * 3)(1, 2, 3)]
    for src in (mapped, np.arange(1, 4).view(np.recarray), memoryview(b"\3-\2-\1")[::-2], *buffers):
        result = restride.copy(src)
        assert type(result) is np.ndarray and result.tolist() == [1, 2, 3]
    assert_same_bits(restride.copy(np.datetime64("2020-02-02")), np.array("2020-02-02", "M8[D]"))


def test_a_buffer_is_viewed_in_place_and_held():
    buffer = bytearray(4)
    tensor = restride.view(buffer)
    assert tensor.address == address(np.frombuffer(buffer, np.uint8))
    restride.copy(b"abcd", tensor[::-1])
    assert buffer == b"dcba"
    with pytest.raises(BufferError):
        buffer.extend(bytes(1000))
    del tensor
    buffer.extend(bytes(1000))


@pytest.fixture
def file(tmp_path):
    np.arange(4000, dtype=np.int32).tofile(tmp_path / "data")
    return tmp_path / "data"


@pytest.mark.parametrize(
    "wrap", [lambda a: a, np.asarray, memoryview, restride.view, np.lib.stride_tricks.as_strided], ids=range(5)
)
def test_memmaps_that_overlap_in_one_file_are_refused(file, wrap):
    os.link(file, file.with_name("link"))
    src = wrap(np.memmap(file.with_name("link"), np.int32, "r", offset=8000)[:100])
    out = np.memmap(file, np.int32)[2099:2199]
    for keywords in ({"src": src}, {"src": np.ones(100), "scale": src}, {"src": np.ones(100), "shift": src}):
        with pytest.raises(ValueError, match="overlap in one file"):
            restride.copy(out=wrap(out), **keywords)
    assert restride.overlaps(src, out)
    assert out.tolist() == list(range(2099, 2199))


def test_other_memmaps_are_copied(file):
    first, second = np.memmap(file, np.int32), np.memmap(file, np.int32, offset=4)
    assert not restride.overlaps(first[::2], second[::2])
    restride.copy(first[::2], second[::2])
    assert first[:6].tolist() == [0, 0, 2, 2, 4, 4]
    restride.copy(first[:-1], first[1:])
    assert first[:6].tolist() == [0, 0, 0, 2, 2, 4]
    elsewhere = np.memmap(file.with_name("other"), np.int32, "w+", shape=first.shape)
    assert_same_bits(restride.copy(first, elsewhere), first)


@pytest.mark.parametrize("library", ["torch", "np", "numpy", "jnp", "jax.numpy", "ml_dtypes"])
def test_a_dtype_name_may_have_its_library_in_front(library):
    assert restride.copy(np.ones(2), dtype=f"{library}.bfloat16").dtype.name == "bfloat16"


def test_a_scale_may_list_scalars_of_any_real_type():
    scale = list(restride.copy(np.array([2, 3]), dtype="bfloat16"))
    assert restride.copy(np.ones(2), scale=scale).tolist() == [2, 3]
