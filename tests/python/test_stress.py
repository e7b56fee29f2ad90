"""Many threads, forks, exits and a shortage of memory, all while copies are under way."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_same_bits, random_array, random_strided, run_python

import restride


def at_once(work, count):
    """Calls `work(i)` on that many threads, which start together."""
    start = threading.Barrier(count)

    def run(index):
        start.wait()
        work(index)

    with ThreadPoolExecutor(count) as pool:
        list(pool.map(run, range(count)))


def test_many_threads_copy_at_once():
    def work(seed):
        rng = np.random.default_rng(seed)
        for shape in [(5, 7), (300, 310), (40, 50, 60)] * 2:  # With the GIL and without it.
            _, src = random_strided(rng, shape, np.int16)
            assert_same_bits(restride.copy(src, threads=1 + seed % 3), src)
            assert_same_bits(
                restride.copy(restride.view(src), np.empty(shape, "f4"), shift=seed), src + np.float32(seed)
            )
            assert_same_bits(restride.rearrange(memoryview(src), "a ... -> ... a"), np.moveaxis(src, 0, -1))
            with pytest.raises(ValueError, match="copy: "):
                restride.copy(src, np.empty(seed + 1000, np.int16))

    at_once(work, 16)


HALVES = {
    "alternate bytes": ("u1", (600, 1200), lambda whole, half: whole[:, half::2]),
    "alternate floats": ("f4", (600, 1200), lambda whole, half: whole[:, half::2]),
    "runs that share cache lines": ("f4", (200, 300, 2, 5), lambda whole, half: whole[:, :, half]),
    "unaligned rows": ("u1", (1200, 1031), lambda whole, half: whole[half::2]),
}


@pytest.mark.parametrize("halves", HALVES)
def test_two_threads_fill_interleaved_halves(rng, halves):
    """Each checks its own half, which the other would spoil by writing back even a byte that it had just read."""
    dtype, shape, half_of = HALVES[halves]
    whole = np.zeros(shape, dtype)
    sources = [random_array(rng, half_of(whole, 0).shape[::-1], dtype).T for _ in range(3)]
    expected = [source.tobytes() for source in sources]

    def work(half):
        for turn in range(half, half + 20):
            assert restride.copy(sources[turn % 3], half_of(whole, half)).tobytes() == expected[turn % 3]

    at_once(work, 2)


def test_a_child_can_copy_though_forked_during_another_threads_copy():
    code = """
        import os, signal, threading, numpy as np, restride
        src = np.arange(2**20, dtype=np.int32).reshape(1024, 1024).T
        expected, started, stop = src.tobytes(), threading.Event(), threading.Event()
        def work():
            while not stop.is_set():
                restride.copy(src, threads=3)
                started.set()
        (worker := threading.Thread(target=work)).start()
        started.wait()
        statuses = set()
        for _ in range(20):
            if os.fork() == 0:
                signal.alarm(200)
                os._exit(restride.copy(src, threads=3).tobytes() != expected)
            statuses.add(os.wait()[1])
        stop.set()
        worker.join()
        print(statuses, restride.copy(src, threads=3).tobytes() == expected)
    """
    assert run_python(code) == "{0} True"


@pytest.mark.parametrize(
    "call",
    [
        "restride.copy(large, threads=2)",
        "restride.copy(bytes(3))",
        "restride.copy(Producer(), dtype='f4', scale=[2])",
        "restride.view(large).__dlpack__(copy=True)",
        "restride.permute_inplace(large, (1, 0))",
    ],
)
def test_the_process_can_exit_while_daemon_threads_work(call):
    code = f"""
        import threading, time, numpy as np, restride
        large, started = np.ones((512, 512)).T, threading.Semaphore(0)
        class Producer:
            def __dlpack__(self):
                time.sleep(0)  # Gives up the GIL, below restride's own frames.
                return large.__dlpack__()
        def work():
            while True:
                {call}
                started.release()
        for _ in range(2):
            threading.Thread(target=work, daemon=True).start()
            started.acquire()
    """
    for _ in range(2):
        run_python(code)


def test_tensors_work_until_the_interpreter_is_gone():
    code = """
        import atexit, os, numpy as np, restride
        class Late:
            def __init__(self):
                self.copy, self.write, self.buffer, self.cycle = restride.copy, os.write, bytearray(4), self
                self.tensor, self.out = restride.view(b"late")[::-1], restride.view(self.buffer)
            def __del__(self):
                self.copy(self.tensor, self.out)
                self.write(1, self.buffer)
        late = Late()
        live = [restride.view(np.zeros(3)), restride.copy(np.zeros(3)), restride.view(bytearray(3)).__dlpack__()]
        atexit.register(lambda: os.write(1, restride.copy(b"exit ")))
    """
    assert run_python(code) == "exit etal"


def test_a_copy_short_of_memory_is_refused_whole_or_done_alone():
    code = """
        import resource, numpy as np, pytest, restride
        square = np.arange(2**24, dtype=np.int32).reshape(4096, 4096)
        out, tensor = np.zeros_like(square), restride.view(square)
        restride.copy(tensor[:512].permute((1, 0)), out[:, :512], threads=1)
        # Room for neither 64 MiB nor a thread's stack.
        mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        limits = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (mapped + (4 << 20), limits[1]))
        for call in (
            lambda: restride.copy(square),
            lambda: restride.copy(tensor),
            lambda: restride.rearrange(square, "a b -> b a"),
            lambda: tensor.__dlpack__(copy=True),
            lambda: restride.copy(square.T[::-1], square),
        ):
            pytest.raises(MemoryError, call)
        restride.copy(square.T, out, threads=8)
        resource.setrlimit(resource.RLIMIT_AS, limits)
        print(np.array_equal(square.ravel(), np.arange(2**24)), np.array_equal(out, square.T))
    """
    assert run_python(code) == "True True"
