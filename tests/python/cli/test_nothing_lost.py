import errno
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from support import assert_same_bits
from tensor_files import noise

import restride

ARRAY = noise((1000, 1500), "u2")
TRANSPOSE = "convert", "in.npy", "out.npy", "--permute", "1,0", "--memory", "1M"


@pytest.fixture(autouse=True)
def _old_files(_in_an_empty_folder):
    np.save("in.npy", ARRAY)
    Path("out.npy").write_bytes(b"old")


def assert_intact():
    assert_same_bits(np.load("in.npy"), ARRAY)
    assert Path("out.npy").read_bytes() == b"old"


def run_in_process_after(preamble, *arguments):
    program = f"import os, sys\n{preamble}\nfrom restride.cli import main\nsys.exit(main())"
    return subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True, check=False)


def test_an_existing_target_needs_force_and_keeps_its_permissions(run, refused):
    os.chmod("out.npy", 0o640)
    assert "out.npy: it already exists; use --force" in refused(*TRANSPOSE)
    assert run(*TRANSPOSE, "--force").err == ""
    assert_same_bits(np.load("out.npy"), ARRAY.T)
    assert os.stat("out.npy").st_mode & 0o777 == 0o640
    assert sorted(os.listdir()) == ["in.npy", "out.npy"]


def test_the_input_may_be_the_target(run, refused):
    arguments = "convert", "in.npy", "./in.npy", "--permute", "1,0", "--memory", "1M"
    assert "--force" in refused(*arguments)
    run(*arguments, "--force")
    assert_same_bits(np.load("in.npy"), ARRAY.T)


def test_the_result_is_on_disk_before_it_takes_the_name(run, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append((os.fstat(file).st_ino, os.path.getsize("out.npy"))))
    run(*TRANSPOSE, "--force")
    assert (os.stat("out.npy").st_ino, len(b"old")) in synced


def test_a_target_that_appears_meanwhile_is_kept():
    with pytest.raises(FileExistsError):
        restride.convert_file("in.npy", "new.npy", progress=lambda *_: Path("new.npy").write_bytes(b"theirs"))
    assert Path("new.npy").read_bytes() == b"theirs"


def test_an_input_that_shrinks_meanwhile_is_an_error():
    with pytest.raises(OSError, match=r"shorter.*in\.npy"):
        restride.convert_file("in.npy", "new.npy", memory="1M", progress=lambda *_: os.truncate("in.npy", 1000))
    assert sorted(os.listdir()) == ["in.npy", "out.npy"]


def test_a_disk_that_fills_up_during_the_last_write(refused, monkeypatch):
    def write_until_full(descriptor, data, offset, write=os.pwrite):
        if offset + len(data) > ARRAY.nbytes:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(descriptor, data, offset)

    monkeypatch.setattr(os, "pwrite", write_until_full)
    assert "out.npy: No space left" in refused(*TRANSPOSE, "--force")


def test_short_writes_are_continued(run, monkeypatch):
    monkeypatch.setattr(os, "pwrite", lambda descriptor, data, at, write=os.pwrite: write(descriptor, data[:333], at))
    run(*TRANSPOSE, "--force")
    assert_same_bits(np.load("out.npy"), ARRAY.T)


def test_a_limit_on_file_size():
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))"
    result = run_in_process_after(limit, *TRANSPOSE, "--force")
    assert (result.returncode, result.stderr) == (1, "restride: error: out.npy: File too large\n")
    assert_intact()
    assert sorted(os.listdir()) == ["in.npy", "out.npy"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_half_way(number):
    signal_half_way = f"""
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
def read(descriptor, buffers, offset, read=os.preadv):
    if offset > {ARRAY.nbytes // 2}:
        os.kill(os.getpid(), {int(number)})
    return read(descriptor, buffers, offset)
os.preadv = read"""
    result = run_in_process_after(signal_half_way, *TRANSPOSE, "--force")
    killed = number == signal.SIGKILL
    assert result.returncode == (-number if killed else 128 + number)
    assert "Traceback" not in result.stderr
    assert_intact()
    assert len(list(Path().glob(".out.npy.*.partial"))) == killed


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_stays_within_the_bound():
    np.lib.format.open_memmap("large.npy", "w+", np.uint8, (256, 512, 512))
    print_peak = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read().split('VmHWM:')[1]))"
    options = "--permute", "2,1,0", "--dtype", "float32", "--memory", "16M"
    result = run_in_process_after(print_peak, "convert", "large.npy", "larger.npy", *options)
    assert os.path.getsize("larger.npy") > 256 << 20
    os.remove("larger.npy")
    assert int(result.stdout.splitlines()[1].split()[0]) < (16 + 150) << 10


def test_progress_shows_on_a_terminal():
    reader, terminal = pty.openpty()
    command = [sys.executable, "-m", "restride", *TRANSPOSE, "--force"]
    shown = b""
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        with suppress(OSError):  # How Linux says that the other end has closed.
            while text := os.read(reader, 4096):
                shown += text
    os.close(reader)
    assert process.returncode == 0
    assert b"3.0/3.0 MB" in shown
