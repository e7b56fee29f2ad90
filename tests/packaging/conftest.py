import shutil
from pathlib import Path

import pytest
from tools import install_library


@pytest.fixture(scope="session", autouse=True)
def _as_a_user_builds():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONPATH", raising=False)
        patch.setenv("CMAKE_GENERATOR", "Ninja")
        if shutil.which("ccache"):
            patch.setenv("CMAKE_CXX_COMPILER_LAUNCHER", str(Path(__file__).with_name("cached_compile")))
        yield


@pytest.fixture(scope="session")
def static(tmp_path_factory):
    return install_library(tmp_path_factory.mktemp("static"), shared=False)


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    return install_library(tmp_path_factory.mktemp("shared"), shared=True)


@pytest.fixture(params=["static", "shared"])
def library(request):
    return request.getfixturevalue(request.param)
