"""DLPack in and out, against NumPy and against a producer that exports whatever it is told to."""

import ctypes
import threading
import weakref

import fake_dlpack as dl
import ml_dtypes
import numpy as np
import pytest
from support import address, assert_same_bits, random_array, random_shape, random_strided, run_python

import restride
from restride import Layout

VERSIONED = {"max_version": (1, 3)}
needs_versioned_numpy = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="this NumPy has only legacy capsules"
)


@pytest.fixture
def memory():
    return np.arange(80, dtype=np.float32)


@needs_versioned_numpy
@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "u8", "f2", "f4", "f8", "c8", "c16"])
def test_round_trips_with_numpy_keep_the_address(rng, dtype):
    for _ in range(20):
        _, array = random_strided(rng, random_shape(rng), dtype)
        for source in (array, array.__dlpack__(), array.__dlpack__(**VERSIONED)):
            back = np.from_dlpack(restride.from_dlpack(source))
            assert_same_bits(back, array)
            assert address(back) == address(array) and back.flags.writeable


@pytest.mark.parametrize("version", [None, (1, 0), (1, 99)])
def test_imports(memory, version):
    def imported(*arguments, **keywords):
        producers.append(dl.Producer(*arguments, version=version, **keywords))
        return restride.view(producers[-1])

    producers = []
    rows = imported(memory, (3, 4), (4, -1), byte_offset=12)
    assert_same_bits(np.asarray(rows), memory[:12].reshape(3, 4)[:, ::-1])
    assert imported(memory, (2, 3)).layout == Layout(0, (2, 3), (3, 1))
    assert imported(memory, (2,), byte_offset=5).address == address(memory) + 5
    for strides in [(77, 1), (1, 1)]:
        layout = imported(memory, (1, 77), strides).layout
        assert layout.strides == strides and layout.is_contiguous()
    for shape in [(1, 8, 0, 128), (0, 3)]:
        assert imported(None, shape).layout.is_contiguous()
        assert np.asarray(imported(None, shape)).shape == restride.copy(imported(None, shape)).shape == shape
    del rows
    assert [producer.deleted for producer in producers] == [1] * len(producers)


def test_any_producer_can_be_a_source_or_a_destination(memory):
    producer = dl.Producer(memory, (2, 3), (1, 2), version=None)
    result = restride.copy(producer)
    assert type(result) is restride.Tensor and np.asarray(result).tolist() == [[0, 2, 4], [1, 3, 5]]
    assert restride.copy(np.float32(9), producer) is producer
    assert memory[:7].tolist() == [9] * 6 + [6]
    assert producer.requests == [{"max_version": (1, 3), "copy": False}] * 2 and producer.deleted == 2


@needs_versioned_numpy
def test_older_producers_are_asked_only_what_they_know(memory):
    class WithoutCopy:
        def __dlpack__(self, *, stream=None, max_version=None):
            return np.broadcast_to(memory, 80).__dlpack__(max_version=max_version)

    class WithoutVersions:
        def __dlpack__(self, stream=None):
            return memory.__dlpack__()

    assert restride.view(WithoutCopy()).readonly
    assert restride.view(WithoutVersions()).address == address(memory)


def test_exports_have_strides_in_elements():
    managed = dl.read(restride.view(np.zeros((3, 4), np.uint32).T[::-1]).__dlpack__(**VERSIONED))
    assert (list(managed.version), managed.flags) == ([1, 3], 0)
    assert (managed.tensor.shape[:2], managed.tensor.strides[:2]) == ([4, 3], [-1, 4])


@pytest.mark.parametrize(
    ("max_version", "kind"), [(None, dl.Legacy), ((0, 8), dl.Legacy), ((1, 0), dl.Versioned), ((2, 0), dl.Versioned)]
)
def test_max_version_chooses_the_capsule(memory, max_version, kind):
    assert type(dl.read(restride.view(memory).__dlpack__(max_version=max_version))) is kind


@needs_versioned_numpy
def test_read_only_travels_by_the_versioned_capsule(memory):
    producer = dl.Producer(memory, (3,), flags=dl.READ_ONLY)
    with pytest.raises(ValueError, match="read-only"):
        restride.copy(np.float32(1), producer)
    assert not np.from_dlpack(restride.view(producer)).flags.writeable
    with pytest.raises(BufferError, match="read-only"):
        restride.view(producer).__dlpack__()
    assert dl.read(restride.view(producer).__dlpack__(copy=True)).tensor.data != address(memory)


@pytest.mark.parametrize(
    "array",
    [np.ndarray((2, 3), "c8", bytearray(b"0123456789" * 6), strides=(28, 8)), np.arange(3, dtype=">i4")],
    ids=["strides between elements", "swapped bytes"],
)
def test_what_dlpack_cannot_express_leaves_only_as_a_copy(array):
    assert_same_bits(restride.copy(array), array)
    for copy in (None, False):
        with pytest.raises(BufferError, match="DLPack"):
            restride.view(array).__dlpack__(**VERSIONED, copy=copy)
    capsule = restride.view(array).__dlpack__(**VERSIONED, copy=True)
    assert dl.read(capsule).flags == dl.IS_COPIED
    assert np.asarray(restride.view(capsule)).tolist() == array.tolist()


@pytest.mark.parametrize("copy", [None, True])
def test_dates_cannot_leave(copy):
    with pytest.raises(BufferError, match="DLPack has no type"):
        restride.view(np.zeros(2, "M8[s]")).__dlpack__(copy=copy)


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2", "float8_e8m0fnu", "float8_e4m3fnuz"])
def test_small_floats_round_trip(rng, name):
    array = random_array(rng, (1025,), getattr(ml_dtypes, name))[1:]
    tensor = restride.view(restride.view(array).__dlpack__())
    assert tensor.address == address(array)
    assert_same_bits(np.asarray(tensor), array)
    assert_same_bits(restride.copy(tensor, np.empty_like(array)), array)


@pytest.mark.parametrize("flags", [0, dl.PADDED])
def test_every_dtype_and_device_passes_through(memory, flags):
    for code in [*range(18), 200]:
        for bits, lanes in [(4, 1), (6, 1), (4, 2), (8, 1), (16, 3), (64, 1)]:
            device = (code + 1, code)
            producer = dl.Producer(memory, (2,), dtype=(code, bits, lanes), device=device, byte_offset=8, flags=flags)
            tensor = restride.view(producer)
            assert str(tensor.dtype) in repr(tensor) and tensor.__dlpack_device__() == device
            managed = dl.read(tensor.__dlpack__(**VERSIONED))
            out = managed.tensor
            assert (out.code, out.bits, out.lanes, tuple(out.device)) == (code, bits, lanes, device)
            assert out.data + out.byte_offset == address(memory) + 8
            assert managed.flags == (flags if bits * lanes % 8 else 0)
            del tensor, managed, out


def test_lanes_are_a_wider_element_and_packed_types_are_refused(memory):
    lanes, packed = dl.Producer(memory, (2,), (2,), dtype=(2, 32, 3)), dl.Producer(memory, (4,), dtype=(17, 4, 1))
    result = restride.copy(lanes)
    assert result.dtype == "float32x3"
    assert ctypes.string_at(result.address, 24) == memory[[0, 1, 2, 6, 7, 8]].tobytes()
    for use in (restride.copy, np.asarray, lambda tensor: tensor[1:]):
        with pytest.raises(TypeError, match="float4_e2m1fn"):
            use(restride.view(packed))


def test_a_gpu_tensor_is_viewed_but_not_copied():
    producer = dl.Producer(0x7000, (2, 3), device=(dl.CUDA, 1))
    tensor = restride.view(producer)[1]
    assert (tensor.device, tensor.address) == ("cuda:1", 0x700C)
    assert restride.ascontiguous(producer) is producer
    for use in (
        restride.copy,
        np.asarray,
        lambda tensor: restride.copy(np.float32(0), tensor),
        lambda tensor: tensor.__dlpack__(copy=True),
        lambda tensor: tensor.__dlpack__(dl_device=(dl.CPU, 0)),
    ):
        with pytest.raises(BufferError, match="cuda:1"):
            use(tensor)
    del tensor


@pytest.mark.parametrize(("device", "default"), [(dl.CUDA, 1), (dl.ROCM, 0)])
def test_the_producer_is_told_of_each_stream(device, default):
    producer = dl.Producer(0x7000, (2,), device=(device, 0))
    tensor = restride.view(producer)
    for stream in (None, 0, 0x1234, -1):
        tensor.__dlpack__(stream=stream)
    assert [request["stream"] for request in producer.requests] == [default, default, default, 0x1234]
    del tensor


def test_the_cpu_has_no_streams(memory):
    with pytest.raises(ValueError, match="stream is 5"):
        restride.view(memory).__dlpack__(stream=5)


def test_from_dlpack_keywords(memory):
    assert restride.from_dlpack(memory, device="cpu", copy=False).address == address(memory)
    copied = restride.from_dlpack(memory, device=(dl.CPU, 0), copy=True)
    assert copied.address != address(memory) and np.asarray(copied).tolist() == memory.tolist()
    pinned = dl.Producer(memory, (2,), device=(dl.CUDA_HOST, 0))
    assert restride.from_dlpack(pinned).device == "cuda_host:0"
    assert restride.from_dlpack(pinned, device="cpu", copy=False).device == "cpu"
    with pytest.raises(BufferError, match="cpu to cuda:0"):
        restride.from_dlpack(memory, device="cuda:0")


def test_from_dlpack_asks_the_producer_to_move_what_it_cannot_reach(memory):
    class OnGpu(dl.Producer):
        def __dlpack__(self, dl_device=None, **keywords):
            return memory.__dlpack__() if dl_device == (dl.CPU, 0) else super().__dlpack__()

    producer = OnGpu(0x7000, (80,), device=(dl.CUDA, 0))
    assert np.asarray(restride.from_dlpack(producer, device="cpu")).tolist() == memory.tolist()
    with pytest.raises(ValueError, match="needs a copy"):
        restride.from_dlpack(producer, device="cpu", copy=False)


@pytest.mark.parametrize(("majors", "by_capsule"), [((1,), 0), ((3, 2, 1), 0), ((2,), 1)])
def test_the_c_exchange_api_is_preferred(memory, majors, by_capsule):
    producer = dl.exchanging_producer(*majors)(memory, (3,), (2,), flags=dl.READ_ONLY)
    tensor = restride.view(producer)
    assert tensor.readonly and np.asarray(tensor).tolist() == [0, 2, 4]
    del tensor
    assert (len(producer.requests), producer.deleted) == (by_capsule, 1)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"version": (2, 0)}, "DLPack 2.0"),
        ({"shape": (-1,)}, "negative"),
        ({"shape": (1,) * 65}, "ndim is 65"),
        ({"dtype": (2, 32, 0)}, "0 lanes"),
        ({"memory": None}, "null"),
    ],
)
def test_a_malformed_tensor_is_refused_and_deleted_once(memory, keywords, message):
    producer = dl.Producer(**{"memory": memory, "shape": (2,)} | keywords)
    with pytest.raises(BufferError, match=message):
        restride.copy(producer)
    assert producer.deleted == 1


def test_a_capsule_is_used_once(memory):
    capsule = memory.__dlpack__()
    restride.view(capsule)
    with pytest.raises(BufferError, match="used once"):
        restride.view(capsule)


def test_the_deleter_waits_for_the_last_view_and_capsule(memory):
    producer = dl.Producer(memory, (4,))
    capsule = restride.view(producer)[1:].__dlpack__()
    assert producer.deleted == 0
    del capsule
    assert producer.deleted == 1
    with pytest.raises(IndexError):
        restride.view(producer)[4]
    assert producer.deleted == 2
    producer.managed.deleter = dl.Deleter()
    assert restride.view(producer).shape == (4,)


def test_a_consumer_may_delete_on_another_thread_without_the_gil():
    array = np.zeros(3)
    alive = weakref.ref(array)
    managed = dl.read(restride.view(array).__dlpack__())
    dl.rename_capsule(managed.capsule, b"used_dltensor")
    del array
    assert alive() is not None
    thread = threading.Thread(target=managed.deleter, args=(ctypes.addressof(managed),))
    thread.start()
    thread.join()
    assert alive() is None


def test_tensors_may_outlive_the_interpreter():
    code = """
        import ctypes, numpy as np, restride, fake_dlpack as dl
        kept = np.from_dlpack(restride.view(np.zeros(3).__dlpack__())), restride.view(b"abc").__dlpack__(copy=True)
        managed = dl.read(restride.view(np.zeros(3)).__dlpack__())
        dl.rename_capsule(managed.capsule, name := b"used_dltensor")
        ctypes.CDLL(None)["__cxa_atexit"](managed.deleter, ctypes.byref(managed), None)
        print("done")
    """
    assert run_python(code) == "done"


def test_a_million_round_trips_leak_nothing():
    code = """
        import sys, numpy as np, restride, support
        array = np.zeros((2, 3))
        def round_trips(count):
            for _ in range(count // 2):
                np.from_dlpack(restride.view(array))
                restride.view(restride.view(array).__dlpack__())
        round_trips(10_000)
        references, before = sys.getrefcount(array), support.resident_bytes()
        round_trips(1_000_000)
        print(sys.getrefcount(array) - references, support.resident_bytes() - before)
    """
    references, growth = map(int, run_python(code).split())
    assert references == 0 and growth < 1_000_000
