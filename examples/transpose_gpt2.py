"""Transposes GPT-2's Conv1D weights, stored as (in, out), to the (out, in) of a Linear layer.

    pip install torch safetensors huggingface_hub
    python examples/transpose_gpt2.py [MODEL]

Each result is checked against PyTorch's bit for bit, and both are timed, allocation included.
"""

import argparse
import re
import timeit
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import load_file

import restride

CONV1D_WEIGHT = re.compile(r"\.(c_attn|c_proj|c_fc)\.weight$")
REPEATS = 7


def load(model: str) -> dict[str, torch.Tensor]:
    if Path(model).is_file():
        return load_file(model)
    from huggingface_hub import hf_hub_download

    return load_file(hf_hub_download(model, "model.safetensors"))


def milliseconds(transpose: Callable[[torch.Tensor], torch.Tensor], weight: torch.Tensor) -> float:
    return 1e3 * min(timeit.repeat(lambda: transpose(weight), number=1, repeat=REPEATS))


def with_restride(weight: torch.Tensor) -> torch.Tensor:
    return restride.ascontiguous(weight.T)


def with_pytorch(weight: torch.Tensor) -> torch.Tensor:
    return weight.T.contiguous()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", nargs="?", default="distilbert/distilgpt2", help="a Hugging Face name, or a file")
    weights = {name: weight for name, weight in load(parser.parse_args().model).items() if CONV1D_WEIGHT.search(name)}
    if not weights:
        parser.error("the model has no Conv1D weights")
    for name, weight in weights.items():
        if not torch.equal(with_restride(weight).view(torch.uint8), with_pytorch(weight).view(torch.uint8)):
            raise SystemExit(f"{name}: the results differ")

    # One library after the other, so that neither's idle threads compete with the other's working ones.
    ours = {name: milliseconds(with_restride, weight) for name, weight in weights.items()}
    theirs = {name: milliseconds(with_pytorch, weight) for name, weight in weights.items()}

    print(f"{'weight':38}{'shape':>12}{'restride ms':>13}{'PyTorch ms':>12}")
    for name, weight in weights.items():
        print(f"{name:38}{tuple(weight.shape)!s:>12}{ours[name]:13.2f}{theirs[name]:12.2f}")
    total, peer = sum(ours.values()), sum(theirs.values())
    megabytes = sum(weight.nbytes for weight in weights.values()) / 1e6
    print(f"{f'{len(weights)} weights, {megabytes:.0f} MB, bit for bit equal':50}{total:13.2f}{peer:12.2f}")
    print(f"PyTorch takes {peer / total:.1f} times as long.")


if __name__ == "__main__":
    main()
