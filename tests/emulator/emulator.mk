# `make test-emulated`: the kernel tests of the CUDA back end, on the host. See README.md.

EMULATOR := $(abspath $(BUILD))/tests/emulator
EMULATED = LD_LIBRARY_PATH=$(EMULATOR)/lib TENON_NVRTC=$(EMULATOR)/lib/libnvrtc.so.13 \
           TENON_CACHE_DIR=$(EMULATOR)/cache
# Emulation is slow, so it takes a share of each test's random cases, and skips the largest images.
EMULATED_PERCENT ?= 10

.PHONY: test-emulated

test-emulated: $(BUILD)/build.ninja
	$(BIN)/cmake --build $(BUILD) --parallel $(JOBS) --target emulator cuda_test
	$(EMULATED) $(BIN)/python -m pytest tests/emulator/self_check.py
	$(EMULATED) TENON_TEST_PERCENT=$(EMULATED_PERCENT) $(BUILD)/tests/cuda_test \
	  --gtest_filter='-*ExceedTheCaches:Sources.*' $(ARGS)
