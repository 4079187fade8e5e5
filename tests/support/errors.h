#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string_view>

#include "tenon/error.h"

namespace tenon::test {

/// Succeeds if `work` throws a `Kind` whose message holds `text`.
template <class Kind = InvalidError>
testing::AssertionResult fails_with(std::string_view text, const std::function<void()>& work) {
  try {
    work();
  } catch (const Kind& error) {
    if (std::string_view(error.what()).find(text) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "the message is: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace tenon::test
