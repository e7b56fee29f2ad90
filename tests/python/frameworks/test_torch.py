"""PyTorch's tensors, in and out."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import torch
from import_paths import IMPORT_PATHS
from support import HAS_HUGE_PAGES, asks_for_huge_pages, random_array, resident_bytes, run_python
from torch._subclasses.fake_tensor import FakeTensorMode

import restride

DTYPES = [
    "uint8",
    "int16",
    "int64",
    "uint32",
    "float16",
    "bfloat16",
    "float32",
    "float64",
    "complex64",
    "float8_e4m3fn",
    "float8_e5m2",
    "float8_e5m2fnuz",
    "float8_e8m0fnu",
    "float4_e2m1fn_x2",
    "complex32",
    "bool",
]


def bits(tensor):
    return tensor.view({1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}[tensor.element_size()])


@pytest.mark.filterwarnings("ignore:ComplexHalf")
@pytest.mark.parametrize("name", DTYPES)
def test_copies_and_round_trips(rng, name):
    raw = torch.from_numpy(random_array(rng, (5, 7, 16), np.uint8))
    src = (raw & 1 if name == "bool" else raw).view(getattr(torch, name))[1:, ::2].permute(2, 0, 1)
    result = restride.copy(src)
    assert type(result) is torch.Tensor and result.dtype == src.dtype
    assert result.is_contiguous() and result.data_ptr() % 64 == 0 and torch.equal(bits(result), bits(src))
    back = torch.from_dlpack(restride.from_dlpack(src))
    assert (back.data_ptr(), back.dtype, back.shape, back.stride()) == (
        src.data_ptr(),
        src.dtype,
        src.shape,
        src.stride(),
    )


@pytest.mark.parametrize("name", ["short", "int", "long", "half", "float", "double", "cfloat", "cdouble"])
def test_a_name_with_torch_in_front_means_what_it_does_there(name):
    assert restride.copy(torch.ones(2), dtype=f"torch.{name}").dtype == getattr(torch, name)


def test_results_are_pytorchs_own():
    src = torch.rand(2, 3, 4, 5)
    with torch.device("meta"):
        result = restride.copy(src, dtype=torch.bfloat16, order=(0, 2, 3, 1))
    assert result.is_contiguous(memory_format=torch.channels_last) and torch.equal(result, src.bfloat16())
    assert restride.ascontiguous(result, (0, 2, 3, 1)) is result
    assert result.resize_(1000).shape == (1000,)
    assert restride.copy(torch.empty(0, 3)).shape == (0, 3) and restride.copy(torch.tensor(2)).item() == 2
    with pytest.raises(TypeError, match="copy: PyTorch has no dtype for big-endian float32"):
        restride.copy(src, dtype=">f4")
    with pytest.raises(MemoryError):
        restride.copy(torch.zeros(1).expand(2**58))


@pytest.mark.skipif(not HAS_HUGE_PAGES, reason="this kernel has no transparent huge pages")
def test_large_results_ask_for_huge_pages():
    result = restride.copy(torch.zeros(1).expand(10 << 20))
    assert asks_for_huge_pages(result.data_ptr())


def test_libraries_mix():
    src = torch.arange(6.0).reshape(2, 3)
    assert restride.copy(src.numpy(), dtype=torch.bfloat16).dtype == ml_dtypes.bfloat16
    assert restride.copy(src, dtype=np.int8, scale=torch.tensor([1, 2, 3])).tolist() == [[0, 2, 6], [3, 8, 15]]
    assert torch.equal(restride.copy(restride.view(src)[..., ::-1], torch.empty(2, 3)), src.flip(-1))
    assert restride.overlaps(src[1], src.numpy()[:, 0])
    assert torch.equal(restride.copy(torch.nn.Parameter(src, requires_grad=False)), src)


def test_rearrange_and_permute_inplace_give_tensors():
    tensor = torch.arange(48).reshape(2, 2, 3, 4)[1].transpose(0, 1)
    expected = tensor.permute(2, 0, 1).contiguous()
    assert torch.equal(restride.rearrange(tensor, "a b c -> c (a b)"), expected.reshape(4, 6))
    result = restride.permute_inplace(tensor, (2, 0, 1))
    assert result.is_contiguous() and result.data_ptr() == tensor.data_ptr() and torch.equal(result, expected)


def shrunk():
    tensor = torch.ones(100)[98:]
    tensor.untyped_storage().resize_(399)
    return tensor


def quantised():
    return torch.quantize_per_tensor(torch.ones(2), 0.1, 0, torch.qint8)


REFUSED = {
    r"detach\(\)": lambda: torch.ones(2, requires_grad=True),
    r"resolve_conj\(\)": lambda: torch.ones(2, dtype=torch.complex64).conj(),
    r"resolve_neg\(\)": lambda: torch.ones(2, dtype=torch.complex64).conj().imag,
    r"sparse_coo; pass tensor.to_dense\(\)": lambda: torch.ones(2).to_sparse(),
    r"sparse_csr; pass tensor.to_dense\(\)": lambda: torch.ones(2, 2).to_sparse_csr(),
    r"dequantize\(\)": quantised,
    "is quantised": lambda: quantised().view(torch.int8),
    r"unbind\(\)": lambda: torch.nested.nested_tensor([torch.ones(1), torch.ones(2)]),
    "is nested": lambda: torch.nested.as_nested_tensor(torch.ones(2, 2)),
    "meta": lambda: torch.ones(2, device="meta"),
    "meta device": lambda: torch.ones(0, device="meta"),
    "__torch_dispatch__": lambda: FakeTensorMode().from_tensor(torch.ones(2)),
    "spans 400 bytes, but its storage holds 399": shrunk,
    "null": lambda: torch._efficientzerotensor(2),
    "invalid": lambda: torch._efficientzerotensor(3)[1:],
    "cannot export": lambda: torch.empty(2, dtype=torch.bits8),
}


@pytest.mark.parametrize("remedy", REFUSED)
def test_refusals_on_every_path(remedy):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tensor = REFUSED[remedy]()
    restride.view(torch.ones(1))  # Only the first tensor is sure to meet the rules before the extension's short cut.
    for path, call in IMPORT_PATHS.items():
        with pytest.raises(BufferError, match=f"^{path.split()[0]}: .*{remedy}"):
            call(tensor)


def test_a_freed_storage_is_refused():
    tensor = torch.ones(2)
    restride.copy(tensor)
    tensor.untyped_storage().resize_(0)
    with pytest.raises(BufferError, match=r"^copy: "):
        restride.copy(tensor)


def test_ordinary_tensors_are_read_without_the_rules(monkeypatch):
    src, out = torch.arange(12).reshape(3, 4)[1:].T, torch.zeros(4, 2)
    restride.view(src)
    monkeypatch.setattr("restride._libraries.torch._view", None)
    assert restride.copy(src, out).tolist() == restride.copy(src).tolist() == src.tolist()


def test_an_interrupt_while_a_tensor_is_read_is_not_lost():
    class Interrupt(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), keywords=None):
            if pending:
                raise pending.pop()
            return function(*arguments, **keywords or {})

    src, pending = torch.ones(2), [KeyboardInterrupt]
    restride.view(src)
    with pytest.raises(KeyboardInterrupt), Interrupt():
        restride.view(src)


def test_a_tensor_inside_vmap_is_refused():
    with pytest.raises(BufferError, match="cannot export"):
        torch.vmap(restride.copy)(torch.ones(2, 2))


def test_a_result_that_would_be_a_stand_in_is_refused():
    src = torch.ones(2)
    with FakeTensorMode(), pytest.raises(BufferError, match="__torch_dispatch__"):
        restride.copy(src)
    for transform in (torch.func.grad, torch.func.functionalize):
        with pytest.raises(BufferError):
            transform(lambda x: x + restride.copy(src).sum())(torch.ones(()))


def test_a_pytorch_without_the_exchange_api(monkeypatch):
    monkeypatch.setattr(torch.Tensor, "__dlpack_c_exchange_api__", None, raising=False)
    src = torch.arange(6).reshape(2, 3).T
    assert torch.equal(restride.copy(src), src) and restride.view(src).address == src.data_ptr()


def test_a_subclass_is_read_as_its_memory():
    class Loud(torch.Tensor):
        @classmethod
        def __torch_function__(cls, *arguments):
            raise AssertionError

    assert restride.copy(torch.arange(3).as_subclass(Loud)).tolist() == [0, 1, 2]


def test_threads_copy_at_once():
    sources = [torch.rand(extent, 300).T for extent in (2, 400) * 8]
    with ThreadPoolExecutor(8) as pool:
        assert all(map(torch.equal, pool.map(restride.copy, sources), sources))


@pytest.mark.skipif(not hasattr(torch.utils.dlpack, "ReadOnlyTensorWrapper"), reason="this PyTorch has none")
def test_a_read_only_wrapper_is_read_only():
    wrapper = torch.utils.dlpack.ReadOnlyTensorWrapper(torch.arange(3))
    assert restride.view(wrapper).readonly and restride.copy(wrapper).tolist() == [0, 1, 2]


WRITES = {
    "rearrange": lambda tensor: restride.rearrange(torch.ones(4), "(a b) -> a b", a=2, out=tensor),
    "permute_inplace": lambda tensor: restride.permute_inplace(tensor, (1, 0)),
    "copy": lambda tensor: restride.copy(np.float32(5), tensor),
    "copy to a view": lambda tensor: restride.copy(np.float32(5), restride.from_dlpack(tensor)[::-1]),
}


@pytest.mark.parametrize("write", WRITES)
def test_autograd_notices_a_write(write):
    weight, saved = torch.ones(2, 2, requires_grad=True), torch.rand(2, 2)
    loss = (weight * saved).sum()
    restride.copy(saved)
    restride.explain(saved, saved)
    loss.backward(retain_graph=True)
    WRITES[write](saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_inference_tensors_can_be_written():
    with torch.inference_mode():
        assert restride.copy(torch.ones(2), torch.zeros(2)).tolist() == [1, 1]


def test_round_trips_leak_nothing():
    def round_trips(count):
        for _ in range(count):
            torch.from_dlpack(restride.view(tensor))

    tensor = torch.zeros(2, 3)
    round_trips(1000)
    before = resident_bytes()
    round_trips(100_000)
    assert resident_bytes() - before < 1_000_000 and tensor._use_count() == 1


def test_data_loader_workers_use_one_thread():
    script = Path(__file__).with_name("count_worker_threads.py")
    assert run_python(script, OMP_NUM_THREADS="4").split() == ["main=4", "fork=1", "spawn=1"]


def test_a_view_keeps_a_storage_that_its_tensor_gives_up():
    tensor = torch.arange(6.0)
    storage = torch.multiprocessing.reductions.StorageWeakRef(tensor.untyped_storage())
    view = restride.view(tensor)
    tensor.data = tensor.half()  # As a module's `half` does.
    assert not storage.expired()
    assert np.asarray(view).tolist() == list(range(6))
    del view
    assert storage.expired()


def test_a_tangent_is_not_dropped():
    with torch.autograd.forward_ad.dual_level(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # PyTorch's own, as it loads its formulas.
        dual = torch.autograd.forward_ad.make_dual(torch.ones(2), torch.ones(2))
        with pytest.raises(BufferError, match="tangent"):
            restride.copy(dual)
        assert restride.copy(dual.detach()).tolist() == [1, 1]
