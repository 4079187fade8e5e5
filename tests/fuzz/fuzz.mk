# `make test-sanitized` and `make fuzz`, which share a build with Clang, ASan and UBSan.
# `make test-threads` has one of its own, with TSan.

SANITIZERS ?= address,undefined
SANITIZED ?= build/sanitized
SANITIZED_TESTS ?= core passes cpu standalone engine
# A sanitiser is slow, so it takes a share of each test's random cases.
SANITIZED_PERCENT ?= 20
FUZZERS ?= onnx engine
FUZZ_SECONDS ?= 1800
FUZZ := $(SANITIZED)/fuzz
# Protobuf's library is not instrumented, so its containers would seem to overflow.
SANITIZER_OPTIONS = ASAN_OPTIONS=detect_container_overflow=0 UBSAN_OPTIONS=print_stacktrace=1

.PHONY: test-sanitized test-threads fuzz

test-sanitized: $(SANITIZED)/build.ninja
	$(BIN)/cmake --build $(SANITIZED) --parallel $(JOBS) --target $(SANITIZED_TESTS:%=%_test)
	$(SANITIZER_OPTIONS) TENON_TEST_PERCENT=$(SANITIZED_PERCENT) \
	  $(BIN)/ctest --test-dir $(SANITIZED) --parallel $(JOBS) --output-on-failure --no-tests=error \
	  --tests-regex "^($$(echo $(SANITIZED_TESTS) | tr ' ' '|'))$$"

test-threads:
	@$(MAKE) --no-print-directory test-sanitized SANITIZERS=thread SANITIZED=$(SANITIZED)-threads \
	  SANITIZED_TESTS=engine

# Each fuzzer stops at its first finding, and leaves the file in $(FUZZ). What it has learnt stays.
fuzz: all $(SANITIZED)/build.ninja
	$(BIN)/cmake --build $(SANITIZED) --parallel $(JOBS) --target save_engines $(FUZZERS:%=%_fuzzer)
	PYTHONPATH=tests/python $(BIN)/python tests/fuzz/write_seeds.py $(FUZZ)/onnx-seeds
	$(SANITIZER_OPTIONS) $(SANITIZED)/tests/fuzz/save_engines $(FUZZ)/onnx-seeds $(FUZZ)/engine-seeds
	for name in $(FUZZERS); do \
	  mkdir -p $(FUZZ)/$$name-corpus && \
	  $(SANITIZER_OPTIONS) $(SANITIZED)/tests/fuzz/$${name}_fuzzer -max_total_time=$(FUZZ_SECONDS) \
	    -timeout=60 -rss_limit_mb=3000 -artifact_prefix=$(FUZZ)/$$name- $(ARGS) \
	    $(FUZZ)/$$name-corpus $(FUZZ)/$$name-seeds || exit; \
	done

# Clang takes the C++ library and the system's headers from the main environment.
$(SANITIZED)/build.ninja: | $(CLANG)/bin/clang-tidy
	$(BIN)/cmake -S . -B $(SANITIZED) -G Ninja -DCMAKE_BUILD_TYPE=Sanitized \
	  -DTENON_SANITIZERS=$(SANITIZERS) -DTENON_TESTS=ON -DTENON_PYTHON=OFF -DTENON_AVX512=OFF \
	  -DTENON_PRECOMPILE=ON -DCMAKE_PREFIX_PATH=$(PREFIX) \
	  -DCMAKE_CXX_COMPILER=$(CLANG)/bin/clang++ -DCMAKE_LINKER_TYPE=LLD \
	  -DCMAKE_BUILD_RPATH=$(PREFIX)/lib "-DCMAKE_CXX_FLAGS=$(CLANG_FLAGS)"
