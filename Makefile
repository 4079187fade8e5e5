# Every target does its own set-up: the toolchain goes into .conda, and all else into build/.

BUILD ?= build/release
PREFIX := $(CURDIR)/.conda
BENCH_ENV := build/bench-env
CLANG := $(CURDIR)/build/clang
# The Python that the extension is built for, and whether the tests are: both count when $(BUILD) is
# first configured.
PYTHON = $(PREFIX)/bin/python
TESTS = ON
JOBS ?= $(shell nproc)
# An activated shell defines `micromamba` and `conda` as functions, and says where the program is.
CONDA ?= $(firstword $(shell command -v micromamba || command -v mamba || command -v conda) \
                     $(MAMBA_EXE) $(CONDA_EXE))
conda_create = $(CONDA) create --yes --quiet --override-channels --channel conda-forge --prefix

# Make may look a command up in the PATH that it started with, so tools are named in full too.
BIN := $(PREFIX)/bin
export PATH := $(BIN):$(PATH)
export PYTHONNOUSERSITE := 1
export PIP_ROOT_USER_ACTION := ignore
export PIP_DISABLE_PIP_VERSION_CHECK := 1

# ONNX Runtime's headers, for its bridge. conda-forge is known to have them for x86-64.
ifeq ($(ONNXRUNTIME_ROOT)$(shell uname -m),x86_64)
export ONNXRUNTIME_ROOT := $(CURDIR)/build/onnxruntime
HOST_HEADERS := build/onnxruntime/include
endif

files = $(shell find $(1) -name '$(2)')
CPP_FOLDERS := include src hosts python tests examples
CPP_SOURCES = $(call files,$(CPP_FOLDERS),*.cpp)
CPP_HEADERS = $(call files,$(CPP_FOLDERS),*.h)
# `make tidy TIDY=src/engine/load.cpp` checks just that file. By default it checks all that the build
# compiles, which leaves out those that need the headers of a runtime that was not found.
TIDY ?= $(shell grep -oF $(CPP_SOURCES:%=-e /%) $(BUILD)/compile_commands.json | cut -c2- | sort -u)
# Conda's GCC knows these by itself, so they are not among the compile commands that clang reads.
CLANG_FLAGS = --no-default-config --target=$(shell $(BIN)/g++ -dumpmachine) \
              --gcc-toolchain=$(PREFIX) --sysroot=$(shell $(BIN)/g++ -print-sysroot) \
              -isystem$(PREFIX)/include
# Files differ in flags for code generation, which do not change how the standard headers parse.
TIDY_FLAGS = $(CLANG_FLAGS) -include-pch $(abspath $(BUILD))/tidy.pch -Xclang -fno-validate-pch

.PHONY: all demo test test-gpu lint tidy format bench bench-gpu accuracy clean
.DELETE_ON_ERROR:

# The library, the Python package, and the command .conda/bin/tenon.
all: $(BUILD)/build.ninja $(PREFIX)/.pyproject.toml
	$(BIN)/cmake --build $(BUILD) --parallel $(JOBS) --target _core

demo: all
	$(BIN)/python examples/demo.py $(ARGS)

test: all
	$(BIN)/cmake --build $(BUILD) --parallel $(JOBS)
	$(BIN)/ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error
	$(BIN)/python -m pytest $(ARGS)

# Without a GPU the tests say why they skip, as do those of plugins without nvcc.
test-gpu: all
	$(BIN)/cmake --build $(BUILD) --parallel $(JOBS) --target cuda_test test_ops
	$(BIN)/cmake -S tests/plugins -B $(BUILD)/gpu-plugins -G Ninja \
	  -DCMAKE_LIBRARY_OUTPUT_DIRECTORY=$(abspath $(BUILD))/tests
	$(BIN)/cmake --build $(BUILD)/gpu-plugins --parallel $(JOBS)
	$(BIN)/ctest --test-dir $(BUILD) --tests-regex '^cuda' --verbose --no-tests=error
	$(BIN)/python -m pytest --device=cuda --numprocesses $(JOBS) --dist worksteal $(ARGS)

lint: $(BUILD)/build.ninja
	@echo clang-format; $(BIN)/clang-format --dry-run --Werror $(CPP_SOURCES) $(CPP_HEADERS)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	@$(MAKE) --no-print-directory tidy

tidy: $(BUILD)/build.ninja $(BUILD)/tidy.pch
	@echo clang-tidy; printf '%s\n' $(TIDY) | xargs -P $(JOBS) -n 1 \
	  $(CLANG)/bin/clang-tidy --quiet -p $(BUILD) $(TIDY_FLAGS:%=--extra-arg=%)

$(BUILD)/tidy.pch: cmake/precompiled.h $(PREFIX)/.environment.yml $(CLANG)/bin/clang-tidy \
                   | $(BUILD)/build.ninja
	$(CLANG)/bin/clang++ $(CLANG_FLAGS) -std=c++23 -DNDEBUG -DFMT_SHARED -fpch-instantiate-templates \
	  -x c++-header $< -o $@

format: $(PREFIX)/.environment.yml
	@echo clang-format; $(BIN)/clang-format -i $(CPP_SOURCES) $(CPP_HEADERS)
	$(BIN)/ruff format

bench: all $(BENCH_ENV)/.requirements.txt
	PYTHONPATH=python $(BENCH_ENV)/bin/python -m bench $(ARGS)

bench-gpu: all $(BENCH_ENV)/.requirements.txt
	PYTHONPATH=python $(BENCH_ENV)/bin/python -m bench.gpu $(ARGS)

accuracy: all $(BENCH_ENV)/.requirements.txt
	PYTHONPATH=python $(BENCH_ENV)/bin/python -m bench.accuracy $(ARGS)

include package/package.mk
include tests/arm/arm.mk
include tests/emulator/emulator.mk
include tests/fuzz/fuzz.mk

clean:
	rm -rf $(BUILD) $(ARM) $(SANITIZED) $(SANITIZED)-threads python/tenon/_core.*.so

# Apart from .conda and without dependencies, so that it has no say in the versions there.
build/onnxruntime/include: | $(PREFIX)/.environment.yml
	$(conda_create) $(CURDIR)/build/onnxruntime --no-deps 'onnxruntime-cpp=1.24.*=*cpu'

# For clang-tidy and the sanitisers, and apart from .conda for the same reason.
$(CLANG)/bin/clang-tidy: | $(PREFIX)/.environment.yml
	rm -rf $(CLANG)
	$(conda_create) $(CLANG) clangxx=22 clang-tools=22 compiler-rt=22 lld=22 llvm-tools=22

$(BUILD)/build.ninja: | $(PREFIX)/.environment.yml $(HOST_HEADERS)
	$(BIN)/cmake -S . -B $(BUILD) -G Ninja -DTENON_TESTS=$(TESTS) -DCMAKE_PREFIX_PATH=$(PREFIX) \
	  -DCMAKE_CXX_COMPILER=$(BIN)/g++ -DCMAKE_CXX_COMPILER_LAUNCHER=$(BIN)/ccache \
	  '-DPython_EXECUTABLE=$(PYTHON)' -Dnanobind_ROOT=$$($(BIN)/python -m nanobind --cmake_dir) \
	  $(CMAKE_ARGS)

# Each set-up step keeps a copy of the list that it installed from, and is skipped while the two
# are equal: a checkout changes the times of files more often than their contents.
$(PREFIX)/.environment.yml: environment.yml
	$(if $(CONDA),,$(error Install micromamba, mamba or conda (https://conda-forge.org/download), then run make again))
	cmp -s $< $@ || CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
	  $(CONDA) env $(if $(wildcard $(PREFIX)/conda-meta),update,create) --prefix $(PREFIX) --file $<
	cp $< $@

# A wheel that is imported before Tenon, such as onnxruntime, would load the system's C++ library,
# which may be too old for Tenon. This makes the Python $(1) load the environment's as it starts.
prefer_own_libstdcxx = echo 'import ctypes; ctypes.CDLL("$(PREFIX)/lib/libstdc++.so.6")' \
  > "$$($(1) -c 'import site; print(site.getsitepackages()[0])')/tenon-libstdcxx.pth"

# An editable install, which leaves the extension to the build above.
$(PREFIX)/.pyproject.toml: pyproject.toml $(PREFIX)/.environment.yml
	cmp -s $< $@ || $(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	$(call prefer_own_libstdcxx,$(BIN)/python)
	cp $< $@

$(BENCH_ENV)/.requirements.txt: bench/requirements.txt | $(PREFIX)/.environment.yml
	test -x $(BENCH_ENV)/bin/python || $(BIN)/python -m venv $(BENCH_ENV)
	cmp -s $< $@ || $(BENCH_ENV)/bin/python -m pip install --requirement $<
	$(call prefer_own_libstdcxx,$(BENCH_ENV)/bin/python)
	cp $< $@
