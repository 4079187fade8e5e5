#include "cuda/driver/compiler.h"

#include <gtest/gtest.h>

#include "cuda/driver/libraries.h"
#include "cuda/plan/call.h"

namespace tenon::cuda {
namespace {

class HostCompiler : public testing::Test {
 protected:
  void SetUp() override {
    try {
      nvrtc();
    } catch (const UnsupportedError& error) {
      GTEST_SKIP() << error.what();
    }
  }

  const std::string source = Call({}, "mark.cuh", "mark").text();
  DiskCache no_cache{""};
};

TEST_F(HostCompiler, ACopyOfNvrtcIsSeparateAndWorks) {
  EXPECT_NE(nvrtc_copy(1).nvrtcCompileProgram, nvrtc().nvrtcCompileProgram);
  EXPECT_NE(compile(source, 90, no_cache, 1).find("tenon_kernel"), std::string::npos);
}

TEST_F(HostCompiler, AnErrorHoldsTheCompilersWords) {
  try {
    compile(source + "int wrong = no_such_name;", 80, no_cache);
    ADD_FAILURE() << "nothing was thrown";
  } catch (const Error& error) {
    EXPECT_NE(std::string_view(error.what()).find("no_such_name"), std::string::npos);
  }
}

}  // namespace
}  // namespace tenon::cuda
