// Turns a program into the bytes of an artifact.
#pragma once

#include <string>

#include "artifact/program.h"

namespace quench::artifact {

/// Writes the program as it is, without validating it. The same program gives the same bytes.
/// Constants that borrow the same bytes are stored once.
std::string write(const Program& program);

}  // namespace quench::artifact
