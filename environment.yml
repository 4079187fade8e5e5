name: tenon
channels:
  - conda-forge
dependencies:
  # Toolchain
  - python=3.12
  - gxx=16
  - cmake>=4.4
  - ninja
  - ccache
  - pip
  # Libraries
  - libhwy=1.4
  - libonnx=1.22
  - libprotobuf
  - fmt
  - flatbuffers
  - xxhash
  - dlpack>=1.3
  - nanobind
  - scikit-build-core
  # Making the wheel
  - patchelf>=0.18
  - wheel
  # The Python package's own needs
  - numpy
  - pillow
  # Tests and linters
  - cuda-nvrtc=13
  - gtest
  - pytest
  - pytest-xdist
  - clang-format=22
  - ruff
  - mypy
  # These wheels bring their own protobuf, so they put no limits on the versions above.
  - pip:
      - ml_dtypes
      - onnx
      - onnxruntime
      - scikit-image
      - huggingface_hub
      # It overflows on a very long HF_HUB_ETAG_TIMEOUT.
      - httpx2!=2.19.*
      - safetensors
