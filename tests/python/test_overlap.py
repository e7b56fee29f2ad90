"""`overlaps`, and copies between arrays that share memory."""

import collections

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from support import random_shape

import restride


def random_window(rng, storage):
    shape = random_shape(rng, 3, 4)
    dtype = np.dtype(rng.choice(["u1", "u2", "u4"]))
    return np.ndarray(shape, dtype, storage, rng.integers(240, 270), rng.integers(-24, 25, len(shape)).tolist())


def test_answers_agree_with_numpy(rng):
    storage, answers = np.zeros(512, np.uint8), collections.Counter()
    for _ in range(3000):
        a, b = random_window(rng, storage), random_window(rng, storage)
        answer = restride.overlaps(a, b)
        assert answer is np.shares_memory(a, b)
        answers[answer] += 1
    assert min(answers[True], answers[False]) > 500


def test_interleaved_and_empty_arrays_do_not_overlap():
    array = np.arange(10)
    assert not restride.overlaps(array[::2], array[1::2])
    assert not restride.overlaps(array, array[:0])
    assert restride.overlaps(restride.view(array)[::-3], memoryview(array)[:1])


def test_past_the_work_limit_there_is_an_error_and_no_guess():
    storage = np.zeros(200_000_000, np.uint8)  # Never touched.
    a = as_strided(storage, (1000,) * 3, (36671, 61121, 85571))
    b = as_strided(storage[64_000_001:], (1000, 1000), (12227, 12241))
    with pytest.raises(ValueError, match="overlaps: no answer within the work limit of 3 "):
        restride.overlaps(a, b, work_limit=3)


def test_an_overlapping_source_is_read_first():
    array = np.array([1, 2, 3, 4])
    restride.copy(array[:3], array[1:])
    assert array.tolist() == [1, 1, 2, 3]
    matrix = np.arange(16).reshape(4, 4)
    assert restride.copy(matrix.T, matrix).tolist() == np.arange(16).reshape(4, 4).T.tolist()


@pytest.mark.parametrize(("shape", "strides"), [((2, 2, 10), (11, 10, 1)), ((5, 6), (0, 1))])
def test_a_destination_that_overlaps_itself_is_refused(shape, strides):
    storage = np.zeros(40, np.uint8)
    with pytest.raises(ValueError, match="overlap"):
        restride.copy(np.ones(shape, np.uint8), as_strided(storage, shape, strides))
    assert not storage.any()
