# Each target does its own set-up: Debian packages that are missing, and Python packages in .venv.
#
#   make demo        compare restride with NumPy and memcpy on this machine
#   make test        the C++ and Python tests
#   make test-heavy  PyTorch and JAX, packaging, other processors under emulation, sanitizers
#   make test-cuda   compile the CUDA back end, which needs nvcc, and test it if there is a GPU
#   make fuzz        run each fuzzer for FUZZ_SECONDS
#   make bench       the scoreboard, with any options in BENCH; see docs/performance.md
#   make lint        clang-format, clang-tidy, ruff and mypy;  make format  applies the formatters

PYTHON ?= python3
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
FUZZ_SECONDS ?= 600

BIN := .venv/bin
PIP_INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
SOURCES = $(shell find include src python tests bench examples -regex '.*\.\(h\|c\|hpp\|cpp\|cu\)')
# These have no compile command in the CMake build.
UNBUILT = $(filter bench/% examples/%,$(SOURCES))
# The others, most of them joined into one unit per target, so that clang-tidy reads the headers once for each.
LINT_UNITS := sed -n '/nanobind/d; s/^ *"file": "\(.*\)".*/\1/p' build/lint/compile_commands.json | sort -u
TIDY := $(BIN)/clang-tidy --quiet

# The wheel, the tests and the packaging checks each build the library; with ccache only the first compiles it,
# provided that all call the compiler by the same name.
export CXX
export CMAKE_CXX_COMPILER_LAUNCHER ?= $(shell command -v ccache)
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
export CTEST_PARALLEL_LEVEL := $(JOBS)

.NOTPARALLEL:
.PHONY: demo bench bench-tiny test test-cpp test-python test-heavy test-heavy-cpp test-heavy-python test-frameworks \
        test-heavy-native test-heavy-qemu test-packaging test-qemu64 test-aarch64 test-asan test-tsan test-avx512 \
        test-cuda fuzz lint format clean toolchain test-libraries clang qemu cross-compiler package

demo: package
	@$(BIN)/restride bench

bench: package .venv/bench.installed
	$(BIN)/python bench/scoreboard $(BENCH)

bench-tiny: package
	cmake --preset release --log-level=WARNING -DRESTRIDE_CUDA=OFF
	cmake --build --preset release
	$(CXX) -std=c++20 -O2 -Iinclude bench/tiny_copies.cpp build/release/src/librestride.a -pthread -o build/tiny_copies
	build/tiny_copies
	$(BIN)/python -m timeit -s 'import numpy as np; a, b = np.ones((4, 4), "f").T, np.ones((4, 4), "f")' 'np.copyto(b, a)'

test: test-cpp test-python

test-heavy: test-heavy-python test-heavy-cpp

test-heavy-python: test-frameworks test-packaging

test-heavy-cpp: test-heavy-native test-heavy-qemu

test-heavy-native: test-asan test-tsan test-avx512

test-heavy-qemu: test-aarch64 test-qemu64

# Builds and runs the C++ tests of one preset in CMakePresets.json.
define test-preset
	cmake --preset $(1) --log-level=WARNING
	cmake --build --preset $(1)
	ctest --preset $(1)
endef

test-cpp: test-libraries
	$(call test-preset,dev)

test-asan test-tsan test-avx512 test-cuda: test-%: test-libraries
	$(call test-preset,$*)

test-asan test-avx512: clang

# What the fuzzers learn is kept in build/asan/fuzz, and so is any input that fails.
fuzz: test-libraries clang
	cmake --preset asan --log-level=WARNING
	FUZZ_SECONDS=$(FUZZ_SECONDS) cmake --build --preset asan --target run_fuzzers

test-aarch64: test-libraries qemu cross-compiler
	$(call test-preset,aarch64)

# The oldest x86-64 processor: this crashes if code for a newer one has leaked out of its kernels.
test-qemu64: test-libraries qemu
	$(call test-preset,qemu64)

test-python: package .venv/test.installed
	$(BIN)/pytest --ignore tests/python/frameworks
	cmake --build build/wheel --target restride_python_emulated
	RESTRIDE_EMULATED_MODULE=$(CURDIR)/build/wheel/restride_python_emulated.so $(BIN)/pytest tests/python/gpu

test-frameworks: package .venv/frameworks.installed
	$(BIN)/pytest tests/python/frameworks

test-packaging: package .venv/test.installed
	@scripts/apt-install pkgconf git
	$(BIN)/pytest tests/packaging

lint: test-libraries .venv/lint.installed
	@$(BIN)/clang-format --dry-run --Werror $(SOURCES)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	cmake --preset lint --log-level=WARNING
	@$(LINT_UNITS) | xargs -P $(JOBS) -n 1 $(TIDY) -p build/lint
	$(TIDY) $(filter %.cpp,$(UNBUILT)) -- -std=c++20 -Iinclude
	$(TIDY) $(filter %.c,$(UNBUILT)) -- -std=c11 -Iinclude

format: .venv/lint.installed
	$(BIN)/clang-format -i $(SOURCES)
	$(BIN)/ruff format

clean:
	rm -rf build .venv

# Set-up

toolchain:
	@scripts/apt-install g++ cmake ninja-build ccache python3-dev python3-venv

test-libraries: toolchain .venv/test.installed
	@scripts/apt-install libgtest-dev libgmock-dev nlohmann-json3-dev

clang:
	@scripts/apt-install clang libclang-rt-dev llvm

qemu:
	@scripts/apt-install qemu-user

cross-compiler:
	@scripts/apt-install g++-aarch64-linux-gnu googletest

.venv/created: | toolchain
	$(PYTHON) -m venv .venv
	$(PIP_INSTALL) 'pip>=25.1'
	@touch $@

# One of pyproject.toml's dependency groups.
.venv/%.installed: pyproject.toml .venv/created
	$(PIP_INSTALL) --group $*
	@touch $@

# Few of PyTorch's and JAX's modules are ever imported, so each is compiled only then.
.venv/frameworks.installed: PIP_INSTALL += --no-compile
unexport PYTHONDONTWRITEBYTECODE

# Installs restride as a user would, but keeps the build folder, so that the next time takes seconds.
package: .venv/build.installed | toolchain
	@echo "Building restride; the first time takes a few minutes"
	@$(PIP_INSTALL) --no-build-isolation --check-build-dependencies --config-settings build-dir=build/wheel .
