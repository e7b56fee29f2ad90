"""How restride lives in a process: imports, threads, the GIL, forks and memory."""

import ast
import inspect
import pickle
import re
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from support import HAS_HUGE_PAGES, address, asks_for_huge_pages, run_python

import restride

STUB = ast.parse(Path(restride.__file__).with_name("_core.pyi").read_text())


def test_no_framework_is_imported():
    code = """
        import sys, restride
        restride.copy(bytes(1 << 20))
        print([name for name in ("torch", "jax", "cupy", "ml_dtypes") if name in sys.modules])
    """
    assert run_python(code) == "[]"


def test_the_type_stub_has_the_names_of_the_extension():
    def check(node, real):
        declared = {getattr(child, "name", None) or child.target.id for child in node.body if is_declaration(child)}
        assert {name for name in declared if name[0] != "_"} == {name for name in vars(real) if name[0] != "_"}

    def is_declaration(node):
        return isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AnnAssign)

    check(STUB, restride._core)
    for node in STUB.body:
        if isinstance(node, ast.ClassDef):
            check(node, getattr(restride._core, node.name))


def test_functions_can_be_pickled_and_have_the_stubs_parameters():
    for node in STUB.body:
        if isinstance(node, ast.FunctionDef) and node.name in restride.__all__:
            function, arguments = getattr(restride, node.name), node.args
            assert pickle.loads(pickle.dumps(function)) is function
            declared = [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs, arguments.kwarg]
            assert list(inspect.signature(function).parameters) == [each.arg for each in declared if each]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: restride.copy(a, a, "f4"), r"copy\(\) takes at most 2 positional arguments, but 3 were given"),
        (lambda a: restride.copy(a, src=a), "multiple values for argument 'src'"),
        (lambda a: restride.copy(a, axes=()), "unexpected keyword argument 'axes'"),
        (lambda a: restride.copy(out=a), "missing its argument 'src'"),
        (lambda a: restride.from_dlpack(x=a), "unexpected keyword argument 'x'"),
        (lambda a: restride.rearrange(a, pattern="a -> a"), "missing its argument 'pattern'"),
        (restride.get_num_threads, "at most 0"),
    ],
)
def test_calls_that_do_not_fit_the_signature(call, message):
    with pytest.raises(TypeError, match=message):
        call(np.zeros(2))


def test_a_keyword_may_be_made_at_run_time():
    assert restride.copy(**{"SRC".lower(): np.zeros((2, 3)), "ORDER".lower(): "F"}).flags.f_contiguous


def test_the_thread_count():
    code = "import restride as r; print(r.get_num_threads()); r.set_num_threads(7); print(r.get_num_threads())"
    assert run_python(code, RESTRIDE_NUM_THREADS="5", OMP_NUM_THREADS="3").split() == ["5", "7"]
    with pytest.raises(ValueError, match="set_num_threads: threads is 0"):
        restride.set_num_threads(0)


def test_the_environment_turns_trials_off():
    code = """
        import numpy as np, restride
        print("if repeated" in restride.explain(np.zeros((220, 220)).T, threads=2))
        """
    for value, has_trials in {"": True, "1": True, "0": False, " Off ": False, "false": False, "NO": False}.items():
        assert run_python(code, RESTRIDE_TRIALS=value).strip() == str(has_trials)


def test_a_copy_onto_its_source_has_no_trials():
    square = np.zeros((220, 220))
    assert "if repeated" not in restride.explain(square.T, square, threads=2)


def test_the_environment_caps_the_instruction_set():
    code = """
        import numpy as np, restride
        try:
            print(restride.explain(np.zeros((300, 300)).T))
        except ValueError as error:
            print(error)
        """
    assert re.search(r"^ISA +(baseline|neon)$", run_python(code, RESTRIDE_ISA=" SSE2 "), re.M)
    assert run_python(code, RESTRIDE_ISA="avx512") == run_python(code, RESTRIDE_ISA="")
    assert "RESTRIDE_ISA is 'MMX'; expected baseline" in run_python(code, RESTRIDE_ISA="MMX")


def test_a_forked_child_can_copy():
    code = """
        import os, numpy as np, restride
        src = np.arange(2**22, dtype=np.int32).reshape(2048, 2048).T
        restride.copy(src, threads=2)
        if os.fork() == 0:
            print(restride.get_num_threads(), np.array_equal(restride.copy(src, threads=2), src), flush=True)
            os._exit(0)
        os.wait()
    """
    assert run_python(code) == "1 True"


@pytest.mark.parametrize(("extent", "released"), [(8, False), (2000, True)])
def test_only_large_copies_release_the_gil(extent, released):
    src, out = np.ones((extent, extent)), np.ones((extent, extent))
    restride.copy(src, out)
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: (go.wait(), ran.append(True)))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)  # So the other thread runs only if this one gives way.
    try:
        other.start()
        go.set()
        for _ in range(1000):
            if not ran:
                restride.copy(src, out, threads=1)
        assert bool(ran) == released
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.skipif(not HAS_HUGE_PAGES, reason="this kernel has no transparent huge pages")
def test_large_results_ask_for_huge_pages():
    src = np.broadcast_to(np.uint8(1), (40 << 20,))
    array, tensor = restride.copy(src), restride.copy(restride.view(src))
    assert asks_for_huge_pages(address(array)) and asks_for_huge_pages(tensor.address)
