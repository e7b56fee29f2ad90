"""`Layout` and `StridePattern`, against NumPy and as values."""

import copy
import itertools
import math
import pickle
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from support import address, random_key, random_shape, significant_strides

from restride import Layout, StridePattern


def random_factors(rng, size):
    factors = []
    for _ in range(rng.integers(4)):
        factors.append(int(rng.choice([n for n in range(1, 13) if size % n == 0])))
        size //= factors[-1]
    return tuple(rng.permutation([*factors, size]).tolist())


def random_step(rng, layout, array):
    """One operation, done to both."""
    rank = array.ndim
    a, b = (int(axis) for axis in rng.integers(-rank, rank, 2)) if rank else (0, 0)
    match rng.integers(12):
        case 0:
            axes = rng.permutation(rank)
            return layout.permute(axes), array.transpose(axes)
        case 1:
            return layout.transpose(), array.T
        case 2:
            return layout.squeeze().unsqueeze(-1), array.squeeze()[..., None]
        case 3 if array.size < 500:
            shape = (2, *(3 if extent == 1 else extent for extent in array.shape))
            return layout.broadcast_as(shape), np.broadcast_to(array, shape)
        case 4 | 5 if array.size:
            shape = random_factors(rng, array.size)
            reshaped = array.reshape(shape)
            if np.may_share_memory(reshaped, array):
                return layout.reshape((-1, *shape[1:])), reshaped
            assert layout.try_reshape(shape) is None
            return layout, array
        case 6 if rank:
            return layout.flip(a).swap_axes(a, b), np.flip(array, a).swapaxes(a, b)
        case 7 if rank and a % rank != b % rank:
            offset = int(rng.integers(-2, 3))
            return layout.diagonal(offset, a, b), array.diagonal(offset, a, b)
        case 8 if rank and array.shape[a] >= 2:
            return layout.sliding_window(a, 2), sliding_window_view(array, 2, a)
        case 9 if rank and array.shape[a]:
            before = (slice(None),) * (a % rank)
            return layout.slice(a, None, None, -2).select(a, -1), array[(*before, np.s_[::-2])][(*before, -1, ...)]
    key = random_key(rng, array.shape)
    return layout[key], array[key]


def test_chains_of_operations_agree_with_numpy(rng):
    for _ in range(600):
        shape = random_shape(rng)
        storage = np.arange(math.prod(shape), dtype=np.int64)
        layout, array = Layout.contiguous(shape), storage.reshape(shape)
        for _ in range(6):
            layout, array = random_step(rng, layout, array)
            assert (layout.shape, layout.rank, layout.size) == (array.shape, array.ndim, array.size)
            assert [8 * stride for stride in significant_strides(layout.shape, layout.strides)] == significant_strides(
                array.shape, array.strides
            )
            assert layout.is_contiguous() == array.flags.c_contiguous
            assert layout.is_column_major() == array.flags.f_contiguous
            if array.size:
                assert 8 * layout.offset == address(array) - address(storage)
                assert layout.offset_from_low_addr_ptr_to_logical_ptr() == layout.offset - array.min()
                assert layout.is_dense() == (len(np.unique(array)) == array.size == np.ptp(array) + 1)
                index = tuple(rng.integers(array.shape)) if array.ndim else ()
                assert layout.offset_of(index) == array[index]


def test_the_remaining_operations():
    layout = Layout(5, (2, 1, 3), (3, 9, 1))
    assert layout.remove_axis(0) == Layout(5, (1, 3), (9, 1))
    assert layout.squeeze(1) == Layout(5, (2, 3), (3, 1))
    assert layout.coalesce() == layout.reshaped(6) == Layout(5, (6,), (1,))
    assert layout.reverse_axes() == Layout(5, (3, 1, 2), (1, 9, 3))
    assert layout.with_offset(-1).offset == -1
    assert layout.with_shape_c([4, 2]) == Layout(5, (4, 2), (2, 1))
    assert layout.sliding_window(axis=-1, window=1, step=2).shape == (2, 1, 2, 1)
    assert Layout.column_major((2, 3)).strides == (1, 2)
    assert Layout.contiguous((3, 3)).is_square() and not layout.is_square()


def test_layouts_that_other_libraries_got_wrong():
    assert Layout(0, (1, 2, 3, 4), (24, 1, 8, 2)).reshape((1, 2, 3, 4)).strides == (24, 1, 8, 2)
    assert Layout(0, (3, 224, 224), (1, 672, 3)).reshape((1, 3, 224, 224)).strides[1:] == (1, 672, 3)
    assert Layout.contiguous((2, 3, 4)).permute((1, 2, 0)).shape == (3, 4, 2)
    with pytest.raises(ValueError, match=r"reshape: \(2, 2, 2\)"):
        Layout(0, (2, 2, 2), (1, 2, 4)).reshape(8)
    one = Layout(0, (5,), (2**60,))[:: 2**62]
    assert one.shape == (1,) and one.strides[0] > 0
    assert Layout.contiguous((8200, 8200, 64)).transpose().offset_of((63, 8199, 8199)) == 8200 * 8200 * 64 - 1


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda _: Layout(0, (9,), (2**60,)), ValueError, "64 bits"),
        (lambda _: Layout(0, (2**63,), (1,)), ValueError, "Layout: shape: 9223372036854775808 does not fit"),
        (lambda _: Layout(0, (2, 3), (1,)), ValueError, "ranks differ"),
        (lambda _: Layout.contiguous((-1,)), ValueError, "negative"),
        (lambda _: Layout.contiguous((1,) * 65), ValueError, "64"),
        (lambda _: Layout.contiguous((2.0,)), TypeError, "2.0 is not an integer"),
        (lambda a: a.flip(2), IndexError, "flip: axis 2"),
        (lambda a: a.flip(-3), ValueError, "flip: axis -3"),
        (lambda a: a.permute((1, 1)), ValueError, "repeat"),
        (lambda a: a[0, 3], IndexError, "3 is out of range for axis 1 of extent 3"),
        (lambda a: a[10**30], IndexError, "out of range"),
        (lambda a: a[0, 0, 0], IndexError, "too many"),
        (lambda a: a[..., ...], IndexError, "ellipses"),
        (lambda a: a[[0, 1]], IndexError, "no view"),
        (lambda a: a[True], IndexError, "no view"),
        (lambda a: a[1.0], IndexError, "no view"),
        (lambda a: a[::0], ValueError, "zero"),
        (lambda a: a[(None,) * 63], ValueError, "64"),
        (lambda a: setattr(a, "offset", 1), AttributeError, "setter|set attribute"),
        (lambda _: StridePattern((1,), True, 3), ValueError, "3 is neither 0 nor a power of two"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call(Layout.contiguous((2, 3)))


def test_layouts_are_ordered_by_offset_then_shape_then_strides():
    ordered = [Layout(0, (2,), (5,)), Layout(0, (3,), (-1,)), Layout(0, (3,), (1,)), Layout(1, (), ())]
    assert all(a < b and a <= b and b > a and b >= a for a, b in itertools.pairwise(ordered))
    assert len({*ordered, *map(copy.deepcopy, ordered)}) == 4
    assert ordered[0] != (0, (2,), (5,))


def test_stride_patterns():
    assert StridePattern.row_major((2, 3)) == StridePattern((3, 1), True, 0)
    assert StridePattern.column_major((2, 3)) == StridePattern.of(Layout.contiguous((3, 2)).transpose())
    assert [StridePattern.custom(strides).is_contiguous for strides in [(), (1,), (3, 1)]] == [True, True, False]
    aligned = StridePattern.row_major((2, 3)).with_alignment(64)
    assert (aligned.strides, aligned.alignment, aligned.is_vectorizable()) == ((3, 1), 64, True)
    assert aligned != aligned.with_alignment(0)
    assert 1.0 == aligned.access_cost() < StridePattern.custom([2]).access_cost(itemsize=8)


# Users have stored these. Add to the list; never change it.
STORED = [
    (
        Layout(7, (2, 3), (-3, 1)),
        '{"offset": 7, "shape": [2, 3], "strides": [-3, 1]}',
        b"crestride\nLayout\np0\n(I7\n(I2\nI3\ntp1\n(I-3\nI1\ntp2\ntp3\nRp4\n.",
    ),
    (
        StridePattern((3, 1), True, 64),
        '{"strides": [3, 1], "is_contiguous": true, "alignment": 64}',
        b"crestride\nStridePattern\np0\n((I3\nI1\ntp1\nI01\nI64\ntp2\nRp3\n.",
    ),
]


@pytest.mark.parametrize(("value", "text", "pickled"), STORED)
def test_stored_forms(value, text, pickled):
    assert value.to_json() == text
    assert pickle.dumps(value, 0) == pickled
    for same in (
        type(value).from_json(text),
        type(value).from_json(text.replace("{", '{"later": null, ').encode()),
        pickle.loads(pickled),
        pickle.loads(pickle.dumps(value)),
        eval(repr(value)),
    ):
        assert same == value and hash(same) == hash(value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ("[]", "expected an object"),
        ('{"shape": [], "strides": []}', '"offset" must be an integer, but is missing'),
        ('{"offset": true, "shape": [], "strides": []}', '"offset" must be an integer, but is true'),
        ('{"offset": 0, "shape": [1.5], "strides": [1]}', '"shape" must be a list of integers'),
        ('{"offset": 0, "shape": [-1], "strides": [1]}', "negative"),
        ('{"offset": 9223372036854775808, "shape": [], "strides": []}', "64 bits"),
    ],
    ids=range(8),
)
def test_bad_json(text, message):
    with pytest.raises(ValueError, match=message):
        Layout.from_json(text)


@pytest.mark.parametrize("encode", [str, str.encode])
def test_json_may_begin_with_a_byte_order_mark(encode):
    layout = Layout.column_major((2, 3))
    assert Layout.from_json(encode("\N{BYTE ORDER MARK}" + layout.to_json())) == layout


def test_drawing_as_text():
    assert Layout.column_major((2, 6)).draw() == " 0  2  4  6  8 10\n 1  3  5  7  9 11"
    assert Layout.contiguous((2, 1, 2)).flip(0).draw() == "[0, :, :]\n2 3\n[1, :, :]\n0 1"
    assert Layout(4, (), ()).draw() == "4"
    assert Layout.contiguous((2**60, 0)).draw() == f"empty ({2**60}, 0)"
    with pytest.raises(ValueError, match="1000000 elements"):
        Layout.contiguous((1000, 1000)).draw()


def test_drawing_as_svg():
    svg = ElementTree.fromstring(Layout.column_major((2, 3))._repr_svg_())
    assert [text.text for text in svg.findall("{*}text")] == list("024135")
    assert len({cell.get("fill") for cell in svg.findall("{*}rect")}) == 6
    assert Layout.contiguous((1000, 1000))._repr_svg_() is None
