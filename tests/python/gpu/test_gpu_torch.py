"""What only PyTorch has on a GPU."""

import gpu_libraries
import pytest

import restride


@pytest.fixture
def library():
    return gpu_libraries.load("torch")


@pytest.fixture
def torch(library):
    return library.module


def test_results_come_from_pytorchs_pool(torch):
    src = torch.rand(8, 3, 64, 64, device="cuda")
    before = torch.cuda.memory_allocated()
    result = restride.copy(src, dtype=torch.bfloat16, order=(0, 2, 3, 1))
    mirrored = restride.copy(restride.view(src)[..., ::-1])
    assert torch.cuda.memory_allocated() - before >= src.numel() * 6
    assert result.is_contiguous(memory_format=torch.channels_last) and torch.equal(result, src.bfloat16())
    assert torch.equal(torch.from_dlpack(mirrored), src.flip(-1))
    with pytest.raises(MemoryError, match="copy: PyTorch cannot allocate"):
        restride.copy(src[0, 0, 0, :1].expand(2**45))


def test_a_graph_replays_its_copies(torch):
    def work():
        planes = restride.rearrange(src, "h w c -> c h w", dtype=torch.float32, scale=[[[1]], [[2]], [[4]]], shift=bias)
        restride.copy(planes.transpose(1, 2), planes)  # Through a temporary.
        return restride.copy(restride.view(planes)[::-1], out)

    src = torch.zeros(40, 40, 3, dtype=torch.uint8, device="cuda")
    bias, out = torch.zeros((), device="cuda"), torch.zeros(3, 40, 40, device="cuda")
    work()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        work()
    for turn in range(3):
        src.random_(256)
        bias.fill_(turn)
        graph.replay()
        expected = src.float() * torch.tensor([1, 2, 4], device="cuda") + turn
        assert torch.equal(out, expected.permute(2, 1, 0).flip(0))


def test_a_graph_refuses_the_hosts_memory_and_survives(torch):
    host, src = torch.ones(100), torch.ones(100, device="cuda")
    out = restride.copy(src).zero_()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        for operands in ((host, out), (src, host)):
            with pytest.raises(ValueError, match="captur"):
                restride.copy(*operands)
        restride.copy(src, out)
    graph.replay()
    assert torch.equal(out, src)


def test_a_pinned_tensor_is_read_after_the_transfer_that_fills_it(torch, library):
    values = torch.rand(300, 200, device="cuda")
    pinned, out = torch.zeros(300, 200, pin_memory=True), torch.zeros(200, 300, device="cuda")
    restride.copy(pinned.T, out)
    library.delay()
    pinned.copy_(values, non_blocking=True)
    restride.copy(pinned.T, out)
    pinned.zero_()
    assert torch.equal(out, values.T)
    assert torch.equal(restride.copy(out.T, pinned), values.cpu())
    assert restride.copy(pinned).device.type == "cpu"


def test_transfers_larger_than_the_pinned_buffers(torch):
    host = torch.randint(256, (40, 1080, 1000, 3), dtype=torch.uint8)
    planes = restride.copy(host.permute(0, 3, 1, 2), torch.empty(40, 3, 1080, 1000, dtype=torch.float16, device="cuda"))
    assert torch.equal(planes, host.to("cuda").permute(0, 3, 1, 2).half())
    assert torch.equal(restride.copy(planes.permute(0, 2, 3, 1), torch.empty_like(host)), host)


@pytest.mark.parametrize(
    ("shape", "dtype", "axes"),
    [
        ((5800, 5800, 64), "uint8", (2, 1, 0)),
        ((8200, 8200, 64), "uint8", (2, 1, 0)),
        ((65536, 2, 16), "int64", (0, 2, 1)),
    ],
)
def test_spans_past_32_bits_and_many_blocks(torch, shape, dtype, axes):
    src = torch.randint(256, shape, dtype=getattr(torch, dtype), device="cuda").permute(axes)
    assert torch.equal(restride.copy(src), src)


def test_autograd_notices_a_write(torch):
    weight, saved = torch.ones(4, device="cuda", requires_grad=True), torch.rand(4, device="cuda")
    loss = (weight * saved).sum()
    restride.copy(torch.ones(4), saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_second_gpu(torch):
    if torch.cuda.device_count() < 2:
        pytest.skip("there is one GPU")
    src = torch.rand(50, 60, device="cuda:1").T
    assert torch.equal(restride.copy(src), src) and torch.cuda.current_device() == 0
    with pytest.raises(BufferError, match="cuda:1"):
        restride.copy(src, torch.empty(60, 50, device="cuda:0"))
