"""`view`, and the operations of `Tensor`."""

import weakref

import ml_dtypes
import numpy as np
import pytest
from support import address, assert_same_bits, random_array, random_key, random_shape, random_strided

import restride
from restride import Layout


@pytest.mark.parametrize("as_field", [False, True], ids=["whole strides", "strides between elements"])
def test_chains_of_views_agree_with_numpy(rng, as_field):
    for _ in range(200):
        _, array = random_strided(rng, random_shape(rng), "u1,i4" if as_field else "i4")
        array = array["f1"] if as_field else array
        tensor = restride.view(array)
        for _ in range(3):
            key = random_key(rng, array.shape)
            tensor, array = tensor[key], array[key]
            axes = rng.permutation(array.ndim)
            tensor, array = tensor.permute(axes), array.transpose(axes)
            if array.ndim:
                tensor, array = tensor.flip(-1), array[..., ::-1]
            assert_same_bits(np.asarray(tensor), array)
            assert array.size == 0 or tensor.address == address(array)
            if not as_field or array.size == 1:
                assert_same_bits(np.asarray(tensor.with_layout(tensor.layout)), array)


def test_properties():
    tensor = restride.view(np.zeros((3, 4), ml_dtypes.bfloat16)[:, ::-1])
    assert tensor.layout == Layout(3, (3, 4), (4, -1))
    assert tensor[1:].layout == tensor.layout[1:]
    assert (tensor.shape, tensor.byte_strides, tensor.dtype) == ((3, 4), (8, -2), ml_dtypes.bfloat16)
    assert (tensor.device, tensor.__dlpack_device__(), tensor.readonly) == ("cpu", (1, 0), False)
    assert repr(tensor) == "Tensor(shape=(3, 4), byte_strides=(8, -2), dtype=bfloat16, device=cpu)"
    assert restride.view(tensor) is tensor
    with pytest.raises(ValueError, match="not whole"):
        _ = restride.view(np.zeros(3, "u1,i4")["f1"]).layout


def test_length_and_rank():
    tensor = restride.view(np.zeros((3, 4)))
    assert (len(tensor), tensor.ndim, len(tensor[:0]), tensor[0, 0].ndim) == (3, 2, 0, 0)
    assert [row.address for row in reversed(tensor)] == [row.address for row in tensor][::-1]
    assert tensor[:0] and tensor[0, 0]
    with pytest.raises(TypeError, match="rank 0"):
        len(tensor[0, 0])


def test_with_layout_stays_inside_the_array_first_viewed():
    tensor = restride.view(np.arange(20)[4:12])[2:4]
    assert np.asarray(tensor.with_layout(Layout(7, (2, 4), (-1, -2)))).tolist() == [[11, 9, 7, 5], [10, 8, 6, 4]]
    assert tensor.with_layout(Layout(2**62, (0,), (1,))).shape == (0,)
    for outside in (Layout(8, (), ()), Layout(-1, (2,), (1,)), Layout(0, (2,), (-1,)), Layout(0, (2,), (2**62,))):
        with pytest.raises(ValueError, match=r"with_layout: .* the storage holds 8"):
            tensor.with_layout(outside)
    with pytest.raises(ValueError, match="holds 0"):
        restride.view(np.zeros(0)).with_layout(Layout(0, (), ()))


def test_read_only_passes_to_every_view():
    tensor = restride.view(b"abcd")
    for derived in (tensor[1:], tensor.flip(0), tensor.permute([0]), tensor.with_layout(Layout(0, (2,), (2,)))):
        assert derived.readonly and not np.asarray(derived).flags.writeable
    assert not restride.copy(tensor).readonly


def test_a_view_keeps_its_array_alive():
    array = np.arange(5)
    alive = weakref.ref(array)
    derived = np.asarray(restride.view(array)[::-1])
    del array
    assert alive() is not None and derived.tolist() == [4, 3, 2, 1, 0]
    del derived
    assert alive() is None


@pytest.mark.parametrize("dtype", ["f4", ">i2", "M8[s]", "u1,f8"])
def test_the_copy_of_a_tensor_is_a_tensor(rng, dtype):
    array = random_array(rng, (3, 5), dtype)
    result = restride.copy(restride.view(array)[::-1], order="F")
    assert type(result) is restride.Tensor
    assert result.layout == Layout.column_major((3, 5)) and result.address % 64 == 0
    assert_same_bits(np.asarray(result), array[::-1])


def test_a_flattened_column_major_cube_is_read_in_row_major_order():
    cube = restride.view(np.arange(8)).with_layout(Layout(0, (2, 2, 2), (1, 2, 4)))
    assert np.asarray(restride.copy(cube)).ravel("K").tolist() == [0, 4, 2, 6, 1, 5, 3, 7]


def test_numpy_copies_a_tensor_only_when_asked():
    array = np.arange(3)
    tensor = restride.view(array)
    assert np.shares_memory(np.asarray(tensor, array.dtype), array)
    assert not np.shares_memory(np.array(tensor), array)
    assert_same_bits(np.asarray(tensor, "f4"), array.astype("f4"))
    with pytest.raises(ValueError, match="needs a copy"):
        tensor.__array__(np.dtype("f4"), copy=False)
