// GoogleTest matchers for Status and Result.
#pragma once

#include <gmock/gmock.h>

#include "base/result.h"

namespace quench::testing {

MATCHER(Succeeds, "succeeds") {
  if (!arg.ok()) {
    *result_listener << "failed with: " << arg.error().message();
  }
  return arg.ok();
}

MATCHER_P(FailsWith, fragment, text("fails with a message that holds '", fragment, "'")) {
  if (arg.ok()) {
    return false;
  }
  *result_listener << "failed with: " << arg.error().message();
  return arg.error().message().find(fragment) != std::string::npos;
}

}  // namespace quench::testing
