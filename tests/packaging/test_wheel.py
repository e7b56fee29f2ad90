"""Builds the Python package from an sdist and from a Git URL, and uses each in an environment of its own."""

import sys

import manual
import pytest
from tools import VERSION, exported_symbols, run

PIP = sys.executable, "-m", "pip"


def sdist(folder):
    build = f"from scikit_build_core.build import build_sdist; build_sdist({str(folder)!r})"
    run(sys.executable, "-c", build, cwd=manual.ROOT)
    return folder / f"restride-{VERSION}.tar.gz"


def git_url(folder):
    """Of a new repository, so that changes which are not committed yet are tested too."""
    run("git", "init", folder / "repository")
    git = "git", f"--git-dir={folder}/repository/.git", f"--work-tree={manual.ROOT}"
    run(*git, "add", "--all", cwd=manual.ROOT)
    run(*git, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--no-gpg-sign", "--message=Test")
    return f"git+file://{folder}/repository"


@pytest.mark.parametrize("source", [sdist, git_url])
def test_the_package(source, tmp_path):
    # An isolated build would find nanobind at a new path, and so compile all the bindings again.
    options = "--no-build-isolation", "--check-build-dependencies", "--config-settings=cmake.define.RESTRIDE_CUDA=OFF"
    run(*PIP, "wheel", "--no-deps", "--no-cache-dir", *options, source(tmp_path), cwd=tmp_path)
    (wheel,) = tmp_path.glob(f"restride-{VERSION}-*.whl")
    assert ("-cp312-abi3-" in wheel.name) == (sys.version_info >= (3, 12))

    python = tmp_path / "env" / "bin" / "python"
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    run(*PIP, "--python", python, "install", "--no-compile", wheel)
    (extension,) = tmp_path.glob("env/lib/python*/site-packages/restride/*.so")
    assert exported_symbols(extension) == ["PyInit__core"]
    assert (extension.parent / "py.typed").exists()

    (example,) = [block.code for block in manual.blocks("python") if block.page == "README.md"]
    run(python, "-c", f"{example}np.save('image', bgr)", cwd=tmp_path)
    command = python.with_name("restride")
    assert run(command, "--version") == f"restride {VERSION}"
    run(command, "convert", "image.npy", "planes.safetensors", "--permute", "2,0,1", "--dtype", "bf16", cwd=tmp_path)
    assert "bfloat16  (3, 1080, 1920)" in run(command, "inspect", "planes.safetensors", cwd=tmp_path)
