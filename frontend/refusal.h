// How import stops. The ONNX library throws, so the frontend has to catch in any case, and throwing
// too lets a decomposition read as the formula that it is. No exception leaves the frontend, and
// none may pass through a callback from MLIR.
#pragma once

#include <stdexcept>

#include "base/result.h"

namespace quench::frontend {

template <class... Pieces>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(const Pieces&... pieces) {
  throw std::runtime_error(text(pieces...));
}

template <class... Pieces>
void require(bool condition, const Pieces&... pieces) {
  if (!condition) {
    refuse(pieces...);
  }
}

inline void orRefuse(const Status& status) {
  if (!status.ok()) {
    refuse(status.error().message());
  }
}

template <class T>
T orRefuse(Result<T> result) {
  if (!result.ok()) {
    refuse(result.error().message());
  }
  return *std::move(result);
}

}  // namespace quench::frontend
