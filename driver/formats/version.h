// Each file that Quench writes in order to read it again states the version of its format.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/result.h"

namespace quench::driver {

/// It comes before any other check, since another version may have other keys. `kind` is such as
/// `a scheme`.
inline Status checkVersion(std::string_view kind, int64_t stated, int64_t own) {
  QUENCH_REQUIRE(stated == own, "is ", kind, " of version ", stated,
                 ", but this Quench reads version ", own, stated > own ? "; upgrade Quench" : "");
  return {};
}

}  // namespace quench::driver
