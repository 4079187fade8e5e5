# Cross-compiles for 64-bit Arm. `make test-arm` sets up the three folders that this is given:
#   ARM_COMPILER   conda-forge's cross compiler
#   ARM_LIBRARIES  conda-forge's Arm builds of Highway and fmt
#   HOST_PREFIX    the main environment, for flatc and for libraries that are only headers
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ARM_COMPILER ARM_LIBRARIES HOST_PREFIX)

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER ${ARM_COMPILER}/bin/aarch64-conda-linux-gnu-g++)
set(CMAKE_PREFIX_PATH ${ARM_LIBRARIES} ${HOST_PREFIX})
set(CMAKE_PROJECT_Tenon_INCLUDE ${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)
