// What the plugin keeps in the host's cache: a driver's binaries, each under a key.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace quench::opencl {

void appendBinary(std::string& entry, uint64_t key, std::string_view binary);

/// Empty if the entry, which may hold anything, has no intact binary with that key.
std::string_view findBinary(std::string_view entry, uint64_t key);

}  // namespace quench::opencl
