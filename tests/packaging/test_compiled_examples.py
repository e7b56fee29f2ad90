"""The manual's C, C++ and CUDA, built against an installation."""

import re
import shutil

import manual
import pytest

# What may not stand inside `main`: an include, or the definition of a function.
AT_FILE_SCOPE = re.compile(
    r"^(#include [^\n]*\n|using [^\n]*\n|(?!for |if |while )\w[^\n=]*\) \{\n.*?^\}\n)", re.M | re.S
)

C_HEADERS = ["assert.h", "stdio.h", "stdlib.h"]
CPP_HEADERS = ["cassert", "iostream", "span", "vector", "restride/restride.hpp"]


def write_program(session, headers, path):
    parts = AT_FILE_SCOPE.split(session.code)
    includes = "".join(f"#include <{header}>\n" for header in headers)
    path.write_text(f"{includes}{''.join(parts[1::2])}int main(void) {{\n{''.join(parts[::2])}}}\n", "utf-8")
    return path


@pytest.mark.parametrize("session", manual.sessions("c") + manual.sessions("cpp"), ids=str)
def test_it_runs(static, session, tmp_path):
    compiler, headers = {"c": ("cc -std=c11", C_HEADERS), "cpp": ("c++ -std=c++20", CPP_HEADERS)}[session.language]
    source = write_program(session, headers, tmp_path / f"main.{session.language}")
    flags = static.run("pkg-config", "--cflags", "--libs", static.lib / "pkgconfig" / "restride.pc").split()
    static.run(*compiler.split(), "-Werror", source, "-o", tmp_path / "main", *flags)
    static.run(tmp_path / "main")


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
@pytest.mark.parametrize("session", manual.sessions("cuda"), ids=str)
def test_it_compiles_for_a_gpu(static, session, tmp_path):
    source = write_program(session, CPP_HEADERS, tmp_path / "main.cu")
    static.run("nvcc", "-std=c++20", "-Iprefix/include", "-c", source, "-o", tmp_path / "main.o")
