# Defines the targets of the packages that the cross-build cannot find for itself.

# Highway's kernels are all in its headers, which are the main environment's. Its library only
# detects the CPU, so that may be an older one.
add_library(hwy::hwy SHARED IMPORTED)
set_target_properties(hwy::hwy PROPERTIES
  IMPORTED_LOCATION ${ARM_LIBRARIES}/lib/libhwy.so
  INTERFACE_INCLUDE_DIRECTORIES "${ARM_LIBRARIES}/include;${HOST_PREFIX}/include"
  INTERFACE_COMPILE_DEFINITIONS HWY_SHARED_DEFINE)

# A cross linker does not follow the search path that is recorded in the runtime library.
add_link_options(LINKER:-rpath-link,${ARM_LIBRARIES}/lib)

add_library(arm_gtest STATIC ${GTEST_SOURCE}/src/gtest-all.cc ${GTEST_SOURCE}/src/gtest_main.cc)
add_library(GTest::gtest_main ALIAS arm_gtest)
# Not SYSTEM, so that these come before the headers of the main environment's GoogleTest.
target_include_directories(arm_gtest PUBLIC ${GTEST_SOURCE}/include PRIVATE ${GTEST_SOURCE})
target_compile_options(arm_gtest PRIVATE -O0)
