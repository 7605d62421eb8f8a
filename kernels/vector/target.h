// The instruction set that a source of this folder is being compiled for, which the build names in
// QUENCH_TARGET.
#pragma once

#define QUENCH_QUOTE(text) #text
#define QUENCH_EXPAND_AND_QUOTE(text) QUENCH_QUOTE(text)
// clang-format off
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is part of a path.
#define QUENCH_TARGET_HEADER(name) QUENCH_EXPAND_AND_QUOTE(kernels/QUENCH_TARGET/name)
// clang-format on

#include QUENCH_TARGET_HEADER(vectors.h)

namespace quench::kernels {
namespace {

#ifdef QUENCH_EMULATED_AS
constexpr InstructionSet kTarget = InstructionSet::QUENCH_EMULATED_AS;
#else
constexpr InstructionSet kTarget = InstructionSet::QUENCH_TARGET;
#endif
using Target = QUENCH_TARGET::Vectors;

}  // namespace
}  // namespace quench::kernels
