"""Builds programs with the static and the shared library, in each way that the manual gives."""

import re
import shutil

import pytest
from tools import EXAMPLES, VERSION, exported_symbols, install_step


@pytest.mark.parametrize("way", ["find_package", "add_subdirectory"])
def test_cmake(library, way):
    shutil.copy(EXAMPLES / "image_to_planes.cpp", library.folder / "main.cpp")
    (library.folder / "CMakeLists.txt").write_text(install_step(f"`{way}`"))
    library.run("cmake", "-B", way)
    library.run("cmake", "--build", way)
    assert "(2, 0, 1) = 1" in library.run(f"{way}/app")
    assert ("librestride.so" in library.run("ldd", f"{way}/app")) == (library.lib / "librestride.so").exists()


def test_pkg_config(library):
    shutil.copy(EXAMPLES / "transpose.c", library.folder / "main.c")
    library.run("bash", "-ec", install_step("pkg-config"))
    assert library.run("./app", LD_LIBRARY_PATH=library.lib).splitlines() == ["1 4", "2 5", "3 6"]
    assert library.run("pkg-config", "--modversion", library.lib / "pkgconfig" / "restride.pc") == VERSION


def test_the_example_project(static):
    static.run("cmake", "-S", EXAMPLES, "-B", "example")
    static.run("cmake", "--build", "example")
    assert "100% tests passed" in static.run("ctest", "--test-dir", "example")


def test_the_shared_library_exports_what_its_headers_declare_and_nothing_else(shared):
    headers = "".join(path.read_text() for path in (shared.folder / "prefix/include/restride").glob("*.h*"))
    declared = re.findall(r"class RESTRIDE_API (\w+)|RESTRIDE_API [\w:<>* ]+ (\w+)\(", headers)
    # A function, a member function, or a class's type information; but nothing of a nested class or namespace.
    owner = re.compile(r"(?:[a-z ]+ for )?(?:restride::)?(\w+)(?:::~?\w+)?(?:\[abi:\w+\])?(?:\(.*)?")
    symbols = exported_symbols(shared.lib / "librestride.so")
    exported = {match[1] if (match := owner.fullmatch(symbol)) else symbol for symbol in symbols}
    assert exported == {a_class or a_function for a_class, a_function in declared}
