# `make test-arm`: the runtime library and the kernel tests, cross-compiled and run in an emulator.

ARM := $(CURDIR)/build/arm
ARM_COMPILER := $(ARM)-compiler
ARM_LIBRARIES := $(ARM)-libraries
ARM_TOOLS := $(ARM_COMPILER)/bin/aarch64-conda-linux-gnu
# Debian's packages qemu-user and googletest provide these two.
QEMU ?= qemu-aarch64
GTEST_SOURCE ?= /usr/src/googletest/googletest

# Runs a program on the CPU $(1), with the C++ library that it was compiled for.
emulate = $(QEMU) -cpu $(1) -L $$($(ARM_TOOLS)-g++ -print-sysroot) \
  -E LD_LIBRARY_PATH=$(ARM_LIBRARIES)/lib:$$(dirname $$($(ARM_TOOLS)-g++ -print-libgcc-file-name))
ARM_ENGINES = $(ARM)/sample.tenon $(wildcard tests/runtime/*.tenon)
# Emulation is slow, so it takes a share of each test's random cases, and skips the largest images.
ARM_PERCENT ?= 15
KERNEL_TESTS = -E TENON_TEST_PERCENT=$(ARM_PERCENT) $(ARM)/tests/cpu_test --gtest_brief=1 \
  --gtest_filter='-*ExceedTheCaches'
# Of the sweeps over all 16-bit values it takes one activation for each method: 6 is leaky ReLU, a
# ramp, and 8 is GELU, a spline or a table.
STANDALONE_TESTS = -E TENON_TEST_PERCENT=$(ARM_PERCENT) $(ARM)/tests/standalone_test \
  --gtest_brief=1 --gtest_filter='Activation.*:Resize.*:*EightBits*:*Float32*:*SixteenBits*/6:*SixteenBits*/8-*TheCaches'

.PHONY: test-arm arm-build arm-system-packages arm-plain arm-extended

test-arm: all arm-build
	$(BIN)/python tests/arm/check_loops.py $(ARM_TOOLS)-objdump $(ARM)/libtenon_runtime.so
	$(BIN)/python tests/runtime/save_sample.py $(ARM)/sample.tenon
	@$(MAKE) --no-print-directory --jobs $(JOBS) --output-sync arm-plain arm-extended

# Armv8.0, without dot-product and fp16 instructions.
arm-plain:
	$(call emulate,cortex-a53) $(ARM)/tests/runtime_test NEON_WITHOUT_AES $(ARM_ENGINES)
	$(call emulate,cortex-a53) $(KERNEL_TESTS)
	$(call emulate,cortex-a53) $(STANDALONE_TESTS)

# Every extension, but for those that no kernel uses and that slow the emulator down.
EXTENDED_CPU := max,sve=off,sme=off,pauth=off
EXTENDED = $(call emulate,$(EXTENDED_CPU)) -E LD_PRELOAD=$(ARM)/tests/libchoose_extended.so
arm-extended:
	$(EXTENDED) $(ARM)/tests/runtime_test NEON_BF16 $(ARM_ENGINES)
	$(EXTENDED) $(KERNEL_TESTS)
	$(EXTENDED) $(STANDALONE_TESTS)

arm-build: $(ARM)/build.ninja | arm-system-packages
	nice $(BIN)/cmake --build $(ARM) --parallel $(JOBS) \
	  --target cpu_test standalone_test runtime_test choose_extended

$(ARM)/build.ninja: | $(ARM_COMPILER)/.ready $(ARM_LIBRARIES)/.ready arm-system-packages
	$(BIN)/cmake -S . -B $(ARM) -G Ninja --toolchain tests/arm/toolchain.cmake \
	  -DARM_COMPILER=$(ARM_COMPILER) -DARM_LIBRARIES=$(ARM_LIBRARIES) -DHOST_PREFIX=$(PREFIX) \
	  -DGTEST_SOURCE=$(GTEST_SOURCE) -DTENON_IMPORTER=OFF -DTENON_PYTHON=OFF -DTENON_TESTS=ON \
	  -DTENON_PRECOMPILE=ON

$(ARM_COMPILER)/.ready: | $(PREFIX)/.environment.yml
	rm -rf $(@D)
	$(conda_create) $(@D) 'gxx_linux-aarch64>=15'
	touch $@

# Highway's headers go, so that they do not hide the main environment's.
$(ARM_LIBRARIES)/.ready: | $(PREFIX)/.environment.yml
	rm -rf $(@D)
	CONDA_SUBDIR=linux-aarch64 $(conda_create) $(@D) --no-deps 'libhwy>=1.3' fmt
	rm -r $(@D)/include/hwy
	touch $@

arm-system-packages:
	@if command -v $(QEMU) > /dev/null && test -d $(GTEST_SOURCE)/src; then :; \
	elif test "$$(id -u)" = 0 && command -v apt-get > /dev/null; then \
	  apt-get update -qq && apt-get install -qq --yes --no-install-recommends qemu-user googletest; \
	else \
	  echo "test-arm needs $(QEMU) and GoogleTest's sources: run 'sudo apt-get install qemu-user" \
	    "googletest', or set QEMU and GTEST_SOURCE." >&2; exit 1; \
	fi
