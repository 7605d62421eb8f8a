// What `compile` writes: the region as it came, and a schedule for each op. `load` makes the plan
// again, so a blob holds no code and no offset that a kernel would trust, and it gains from the
// kernels of later versions.
//
// Users' artifacts hold blobs, so every version of the plugin reads all earlier formats. A version
// may append bytes that earlier ones can ignore. It must raise the format of a blob that they would
// run wrongly, as with an attribute that they do not know, or would take for damaged.
#pragma once

#include "targets/opencl/plan.h"

namespace quench::opencl {

struct Blob {
  quench_bytes metadata;
  quench_bytes weights;
  std::vector<Schedule> schedules;

  /// Borrows from `bytes`. Throws if they are damaged, or of a later format.
  static Blob read(quench_bytes bytes);
  void write(quench_sink sink) const;

  /// For a blob that has been read.
  Plan plan() const;
};

/// Throws if the region cannot be read.
quench_region openRegion(quench_bytes metadata, quench_bytes weights);

/// 64-bit FNV-1a, which goes on from `seed`. It notices accidents, not forgery.
uint64_t hashOf(std::string_view bytes, uint64_t seed = 0xCBF29CE484222325);

}  // namespace quench::opencl
