// The precompiled header of every library that works on IR. No source file includes it.
#pragma once

#include <filesystem>
#include <functional>
#include <map>

#include "mlir/IR/PatternMatch.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

#include "ir/dialect.h"
