"""Order between streams. Each test holds a stream up, so that work in the wrong order gives wrong values."""

import gpu_libraries
import numpy as np
import pytest
from support import assert_same_bits, random_array

import restride

SHAPE = (64, 48)


@pytest.fixture
def values(rng):
    return random_array(rng, SHAPE, np.int32)


def zeros(library):
    return library.put(np.zeros(SHAPE, np.int32))


def write_late(library, values):
    """An array that will have those values once the library's current stream has caught up."""
    array, source = zeros(library), library.put(values)
    library.delay()
    library.assign(array, source)
    return array, source


def test_a_copy_follows_the_work_on_its_sources_stream(writable, values):
    with writable.using(writable.new_stream()):
        src, _ = write_late(writable, values)
        assert_same_bits(writable.get(restride.copy(src)), values)


def test_so_does_a_copy_of_a_view_that_was_taken_earlier(writable, values):
    src, source = zeros(writable), writable.put(values)
    view = restride.view(src)[::-1]
    with writable.using(writable.new_stream()):
        writable.delay()
        writable.assign(src, source)
        assert_same_bits(writable.get(restride.copy(view)), values[::-1])


def test_and_a_download(writable, values):
    with writable.using(writable.new_stream()):
        src, _ = write_late(writable, values)
        assert_same_bits(restride.copy(src, np.empty(SHAPE, np.int32, order="F")), values)


def test_the_host_does_not_wait(streamed, values):
    src, out = streamed.put(values), zeros(streamed)
    with streamed.using(stream := streamed.new_stream()):
        for is_warm in (False, True):  # The first launch of a kernel may wait, to load it.
            streamed.delay()
            restride.copy(src, out, shift=[0])
            restride.copy(restride.view(out)[::-1], out)
            assert not is_warm or streamed.is_busy(stream)
            assert_same_bits(streamed.get(out), values[::-1])


def test_an_upload_is_done_with_the_hosts_memory(writable, values):
    host, out = np.asfortranarray(values), zeros(writable)
    with writable.using(writable.new_stream()):
        writable.delay()
        restride.copy(host, out)
        host[...] = 0
        assert_same_bits(writable.get(out), values)


def test_a_consumer_is_handed_a_finished_result(writable, other, values):
    with other.using(other.new_stream()), writable.using(writable.new_stream()):
        src, _ = write_late(writable, values)
        result = restride.copy(restride.view(src)[::-1])
        assert_same_bits(other.get(result), values[::-1])


def test_a_consumer_is_handed_a_finished_view(writable, values):
    consumer = gpu_libraries.load("cupy")
    stream = consumer.new_stream()
    with writable.using(writable.new_stream()):
        src, _ = write_late(writable, values)
        capsule = restride.view(src)[1:].__dlpack__(stream=stream.ptr, max_version=(1, 0))
        with consumer.using(stream):
            assert_same_bits(consumer.get(capsule), values[1:])


@pytest.fixture(params=[gpu_libraries.Exchanging, gpu_libraries.Plain])
def apart(request, streamed):
    """A library whose arrays stay on a stream of their own, and a function that makes that stream current."""
    library = request.param(stays=True)
    return library, lambda: library.using(library.stream)


@pytest.mark.parametrize("role", ["src", "shift"])
def test_an_input_on_another_stream_is_waited_for(streamed, apart, values, role):
    library, on_its_stream = apart
    out, nothing = zeros(streamed), zeros(streamed)
    with on_its_stream():
        late, _ = write_late(library, values)
    with streamed.using(streamed.new_stream()):
        restride.copy(**{"src": nothing, "out": out, role: late})
        assert_same_bits(streamed.get(out), values)


@pytest.mark.parametrize("role", ["src", "shift"])
def test_an_input_on_another_stream_may_be_reused_at_once(streamed, apart, values, role):
    library, on_its_stream = apart
    array, blank, out, nothing = library.put(values), zeros(library), zeros(streamed), zeros(streamed)
    with streamed.using(streamed.new_stream()):
        streamed.delay()
        restride.copy(**{"src": nothing, "out": out, role: array})
        with on_its_stream():
            library.assign(array, blank)
            assert not library.get(array).any()
        assert_same_bits(streamed.get(out), values)


def test_a_destination_on_another_stream_is_written_in_its_turn(streamed, apart, values):
    library, on_its_stream = apart
    with on_its_stream():
        out, _ = write_late(library, ~values)
    with streamed.using(streamed.new_stream()):
        src, _source = write_late(streamed, values)
        restride.copy(src, out)
        with on_its_stream():
            assert_same_bits(library.get(out), values)
        assert_same_bits(streamed.get(src), values)
