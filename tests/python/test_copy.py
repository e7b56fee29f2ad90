"""`copy`, `ascontiguous` and `explain`: their arguments and their results."""

import itertools
import sys

import ml_dtypes
import numpy as np
import pytest
from support import address, assert_same_bits, random_array, random_shape, random_strided, significant_strides

import restride

DTYPES = [
    *["u1", "i2", "f2", "f4", "i8", "c16", "g", ">f4", ">c8", "M8[ns]", ">m8[s]", "S3", "U5", "V7"],
    np.dtype([("a", "u1"), ("b", ">f8"), ("c", "i2", (2,))]),
    ml_dtypes.bfloat16,
    ml_dtypes.float8_e4m3fn,
    ml_dtypes.float8_e5m2fnuz,
    ml_dtypes.int4,
]


@pytest.mark.parametrize("dtype", DTYPES, ids=lambda dtype: str(np.dtype(dtype)))
def test_a_new_result_has_the_bits_of_the_source(rng, dtype):
    for _ in range(30):
        _, src = random_strided(rng, random_shape(rng), dtype)
        result = restride.copy(src)
        assert_same_bits(result, src)
        assert type(result) is np.ndarray
        assert result.flags.c_contiguous and result.flags.writeable and result.flags.owndata
        assert address(result) % 64 == 0


def test_out_is_filled_and_its_gaps_are_kept(rng):
    for _ in range(300):
        shape = random_shape(rng)
        _, src = random_strided(rng, [1 if rng.random() < 0.2 else n for n in shape[rng.integers(2) :]], "u2")
        storage, out = random_strided(rng, shape, "u2")
        before = storage.copy()
        assert restride.copy(src, out) is out
        actual = storage.copy()
        storage[...] = before
        out[...] = src
        assert_same_bits(actual, storage)


@pytest.mark.parametrize("threads", [1, 2, np.int64(3), 10**12])
def test_a_large_copy(rng, threads):
    src = random_array(rng, (130, 96, 100)).transpose(2, 0, 1)
    result = restride.copy(src, threads=threads)
    assert_same_bits(result, src)
    assert address(result) % 64 == 0


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1,) * 32])
def test_degenerate_shapes(rng, shape):
    src = random_array(rng, shape)
    assert_same_bits(restride.copy(src), src)


def test_a_result_can_be_resized():
    result = restride.copy(np.arange(4))
    result.resize(100_000, refcheck=False)
    assert result[:5].tolist() == [0, 1, 2, 3, 0]


@pytest.mark.parametrize("wrap", [np.asarray, memoryview, restride.view])
def test_a_result_that_is_too_large(wrap):
    src = wrap(np.broadcast_to(np.uint8(0), (2**62,)))
    with pytest.raises(MemoryError, match=f"^copy: cannot allocate {2**62} bytes"):
        restride.copy(src)
    with pytest.raises(ValueError, match=r"^copy: .*64 bits"):
        restride.copy(src, dtype="f4")


@pytest.mark.parametrize("order", "CFKcfk")
def test_lettered_orders_are_numpys(rng, order):
    for _ in range(100):
        _, src = random_strided(rng, random_shape(rng))
        result, expected = restride.copy(src, order=order), np.empty_like(src, order=order)
        assert_same_bits(result, src)
        assert significant_strides(src.shape, result.strides) == significant_strides(src.shape, expected.strides)
        assert min(result.strides, default=0) >= 0
        assert restride.ascontiguous(result, order) is result


def test_an_order_of_axes_runs_from_slowest_to_fastest(rng):
    src = random_array(rng, (2, 3, 4, 5))
    for order in itertools.permutations(range(4)):
        result = restride.ascontiguous(src, order)
        assert_same_bits(result, src)
        assert result.transpose(order).flags.c_contiguous
        assert (result is src) == (order == (0, 1, 2, 3))
    assert restride.copy(src, order=[0, -2, -1, np.int8(1)]).strides == (240, 4, 60, 12)


def test_ascontiguous_copies_exactly_when_numpys_flag_is_unset(rng):
    for _ in range(200):
        _, src = random_strided(rng, random_shape(rng, 3, 3))
        assert (restride.ascontiguous(src) is src) == src.flags.c_contiguous
        assert (restride.ascontiguous(src, order="F") is src) == src.flags.f_contiguous
    assert restride.ascontiguous(np.arange(3)[::-1], "K").strides == (8,)


@pytest.mark.parametrize(
    ("spelling", "expected"),
    [
        *((name, ml_dtypes.bfloat16) for name in ["bfloat16", "bf16", "BF16", ml_dtypes.bfloat16]),
        *((name, np.float16) for name in ["float16", "half", "f16", "f2", "F16", np.dtype("f2")]),
        *((name, np.float64) for name in [float, "float", "f8", "F64"]),
        ("i8", np.int64),
        ("I8", np.int8),
        ("U8", np.uint8),
        ("F8_E4M3", ml_dtypes.float8_e4m3fn),
        (">i2", ">i2"),
    ],
)
def test_spellings_of_dtype(spelling, expected):
    src = np.arange(6, dtype=np.float32).reshape(2, 3).T
    assert_same_bits(restride.copy(src, dtype=spelling), src.astype(expected))
    assert restride.copy(src, np.empty((3, 2), expected), dtype=spelling).tolist() == src.tolist()


def test_conversion_reaches_the_engine_with_its_options():
    src = np.array([464, 465, 1000], np.float32)
    assert np.isnan(restride.copy(src, dtype="float8_e4m3fn")).tolist() == [False, True, True]
    assert restride.copy(src, dtype="float8_e4m3fn", saturate=np.True_).tolist() == [448] * 3
    assert restride.copy(src.astype(">f4"), dtype="<f8").tolist() == src.tolist()
    swapped = np.dtype(ml_dtypes.bfloat16).newbyteorder()
    assert restride.copy(np.array([0x803F], np.uint16).view(swapped), dtype="f4").tolist() == [1]


@pytest.mark.parametrize(
    "scale",
    [2, 0.1, np.float32(0.1), np.int8(3), [1, 2.5, 3], ((1,), (2,)), np.array([3, 2, 1], ">f8")[::-1], b"\1\2\3"],
    ids=repr,
)
def test_spellings_of_scale_and_shift(rng, scale):
    src = random_array(rng, (2, 3), np.uint8)
    numbers = np.array(list(scale) if isinstance(scale, bytes) else scale, np.float32)
    assert_same_bits(restride.copy(src, dtype="f4", scale=scale), src * numbers)
    assert_same_bits(restride.copy(src, dtype="f4", shift=scale), src + numbers)
    assert_same_bits(restride.copy(src, dtype="f4", scale=scale, shift=-1.5), src * numbers - np.float32(1.5))


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"src": [1, 2]}, TypeError, "copy: expected an array.*not list"),
        ({"src": None}, TypeError, "copy: expected an array.*not NoneType"),
        ({"src": np.ones((4, 3), "f4")}, ValueError, r"\(4, 3\).*\(2, 3\)"),
        ({"src": np.ones(3, "c8")}, TypeError, "complex64"),
        ({"src": np.ones(3, "S4")}, TypeError, r"copy: cannot convert \|S4 to float32"),
        ({"dtype": "float64"}, TypeError, "copy: dtype is float64, but out holds float32"),
        ({"dtype": "floaty"}, TypeError, "copy: dtype 'floaty' is not known"),
        ({"dtype": object}, TypeError, "copy: .*Python objects"),
        ({"order": "Z"}, ValueError, "copy: order is 'Z'"),
        ({"order": (0, 0)}, ValueError, r"copy: order.*\(0, 0\)"),
        ({"order": (0,)}, ValueError, r"copy: order.*\(0\)"),
        ({"order": (0, 2)}, ValueError, "copy: order.*axis 2"),
        ({"order": (0, 1.0)}, TypeError, "copy: order: 1.0 is not an integer"),
        ({"order": itertools.count()}, ValueError, "more than 64 axes"),
        ({"threads": 0}, ValueError, "copy: threads is 0"),
        ({"threads": 1.5}, TypeError, "copy: threads: 1.5"),
        ({"scale": np.ones(2)}, ValueError, "scale"),
        ({"scale": 1j}, TypeError, "complex"),
        ({"scale": 10**400}, ValueError, "copy: scale"),
        ({"shift": ["1"]}, TypeError, "copy: .*real numbers"),
    ],
)
def test_bad_arguments_leave_out_untouched(keywords, error, message):
    out = np.zeros((2, 3), np.float32)
    with pytest.raises(error, match=message):
        restride.copy(**{"src": np.ones((2, 3), np.float32), "out": out} | keywords)
    assert not out.any()


def test_a_read_only_out_is_refused():
    out = np.zeros(3)
    out.flags.writeable = False
    for destination in (out, restride.view(out)[::-1], memoryview(out), np.float64(0)):
        with pytest.raises(ValueError, match="read-only"):
            restride.copy(np.ones(()), destination)
    assert not out.any()


def test_calls_keep_no_reference():
    src, out, scale = np.ones(3, "f4"), np.ones(3, "f4"), np.ones(3, "f4")
    held = (src, out, scale, src.dtype)
    before = [sys.getrefcount(item) for item in held]
    for _ in range(10):
        restride.copy(src, out, scale=scale)
        restride.copy(memoryview(src))
        restride.explain(src)
        with pytest.raises(ValueError, match="order"):
            restride.copy(src, out, scale=scale, order="?")
    assert [sys.getrefcount(item) for item in held] == before


def test_explain_describes_the_copy_and_makes_none():
    src, out = np.ones((300, 500), np.float32).T, np.zeros((500, 300), np.float16)
    report = restride.explain(src, out, threads=1)
    assert isinstance(report, str) and repr(report) == str(report)
    assert "float32" in report and "float16" in report
    assert not out.any()
    assert restride.explain(src) != restride.explain(src, order="K")


def test_explain_needs_no_memory_for_the_result():
    huge = np.broadcast_to(np.zeros((3, 1), np.float32), (2**50, 3, 5))
    assert str(2**50) in restride.explain(huge)
