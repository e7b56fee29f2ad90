"""Runs a user's commands, and looks into what they build."""

import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import manual

EXAMPLES = manual.ROOT / "examples" / "consumer"
VERSION = re.search(r"project\(restride VERSION (\S+)", (manual.ROOT / "CMakeLists.txt").read_text())[1]


def run(*command, cwd=None, **environment):
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def exported_symbols(path):
    return run("nm", "--dynamic", "--defined-only", "--demangle", "--just-symbols", path).splitlines()


def install_step(heading):
    (step,) = [block.code for block in manual.BLOCKS if (block.page, block.heading) == ("install.md", heading)]
    return step


class Library(NamedTuple):
    """A folder that holds the source as `restride`, and its installation as `prefix`."""

    folder: Path

    @property
    def lib(self):
        return self.folder / "prefix" / "lib"

    def run(self, *command, **environment):
        return run(
            *command,
            cwd=self.folder,
            CMAKE_TOOLCHAIN_FILE=self.folder / "options.cmake",
            CMAKE_PREFIX_PATH=self.folder / "prefix",
            **environment,
        )


def install_library(folder, shared):
    (folder / "restride").symlink_to(manual.ROOT)
    # The way to set options for commands that run as the manual has them.
    options = {"BUILD_SHARED_LIBS": shared, "RESTRIDE_CUDA": "OFF", "CMAKE_BUILD_TYPE": "Release"}
    if shared:  # Unlike the static library it is not in ccache, so it is built the quickest way.
        options |= {"CMAKE_BUILD_TYPE": "None", "CMAKE_UNITY_BUILD": "ON", "CMAKE_UNITY_BUILD_BATCH_SIZE": 0}
    settings = [f'set({name} {value} CACHE STRING "")\n' for name, value in options.items()]
    (folder / "options.cmake").write_text("".join(settings))
    library = Library(folder)
    library.run("bash", "-ec", install_step("The library"))
    return library
