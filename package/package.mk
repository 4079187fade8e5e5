# The wheel, the C++ package, and the tests that need environments of their own.

DIST = build/dist
INSTALL_PREFIX = /usr/local
RAY_ENV := build/ray-env

.PHONY: wheel install test-package test-ray

wheel: $(BUILD)/build.ninja
	$(BIN)/cmake --build $(BUILD) --parallel $(JOBS) --target wheel_contents
	$(BIN)/python -m package.wheel $(BUILD) '$(DIST)'

install: all
	$(BIN)/cmake --build $(BUILD) --parallel $(JOBS) --target tenon_runtime
	$(BIN)/cmake --install $(BUILD) --prefix '$(INSTALL_PREFIX)'

test-package: all
	rm -rf $(BUILD)/tested
	@$(MAKE) --no-print-directory wheel install DIST=$(BUILD)/tested INSTALL_PREFIX=$(BUILD)/tested
	TENON_PACKAGES=$(abspath $(BUILD))/tested $(BIN)/python -m pytest tests/package $(ARGS)

# In a network of its own, which has only loopback.
test-ray: all $(RAY_ENV)/.pyproject.toml
	unshare --net --map-root-user $(RAY_ENV)/bin/python -m pytest tests/ray $(ARGS)

# It sees the packages of .conda, Tenon among them, and adds the extra.
$(RAY_ENV)/.pyproject.toml: pyproject.toml | all
	test -x $(RAY_ENV)/bin/python || $(BIN)/python -m venv --system-site-packages $(RAY_ENV)
	cmp -s $< $@ || $(RAY_ENV)/bin/python -m pip install --quiet "$$($(BIN)/python -c \
	  'import tomllib; print(*tomllib.load(open("$<", "rb"))["project"]["optional-dependencies"]["ray"])')"
	cp $< $@
