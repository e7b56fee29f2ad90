"""The examples that need PyTorch or JAX, each run as a user would run it."""

import manual
import pytest
import torch
from safetensors.torch import save_file
from support import run_python


@pytest.mark.parametrize("block", [block for block in manual.blocks("python") if block.needs_frameworks], ids=str)
def test_program_in_the_manual(block, tmp_path):
    if block.needs_gpu:
        compile(block.code, block.page, "exec")
        if not torch.cuda.is_available():
            pytest.skip("needs a GPU")
        for module in block.imports:
            pytest.importorskip(module)
    (tmp_path / "program.py").write_text(block.code, "utf-8")
    run_python(tmp_path / "program.py")


def test_transposing_a_checkpoint(tmp_path):
    weights = {"h.0.attn.c_attn.weight": (24, 72), "h.0.mlp.c_proj.weight": (96, 24), "wte.weight": (50, 24)}
    save_file({name: torch.randn(shape) for name, shape in weights.items()}, tmp_path / "model.safetensors")
    output = run_python(manual.ROOT / "examples" / "transpose_gpt2.py", tmp_path / "model.safetensors")
    assert "2 weights" in output and "wte" not in output
