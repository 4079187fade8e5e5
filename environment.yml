name: tenon
channels:
  - conda-forge
dependencies:
  # Toolchain
  - python=3.12
  - gxx=14
  - cmake>=3.28
  - ninja
  - ccache
  - pip
  # Libraries
  - libhwy=1.4
  - libonnx=1.22
  - libprotobuf
  - fmt
  - nanobind
  - scikit-build-core
  # The Python package's own needs
  - numpy
  - pillow
  # Tests and linters
  - gtest
  - benchmark
  - pytest
  - clang-format
  - clang-tools
  - ruff
  - mypy
