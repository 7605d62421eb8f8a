#include "driver/options/cpu_option.h"

#include "driver/text/spelling.h"
#include "ops/cpu.h"

namespace quench::driver {

Status checkCpuName(std::string_view name) {
  QUENCH_REQUIRE(name != "native",
                 "an artifact does not depend on the machine that compiles it; name the CPU");
  std::set<std::string_view> names;
  for (const ops::Cpu& cpu : ops::kCpus) {
    names.insert(cpu.name);
  }
  QUENCH_REQUIRE(names.contains(name), "that CPU is not known. The nearest are ",
                 quoteNearest(name, names),
                 ". For any other, give x86-64, armv8-a, or armv8.6-a if it has i8mm");
  return {};
}

Status checkCpu(const CompileOptions& options) {
  if (!options.cpu) {
    return {};
  }
  QUENCH_TRY(within(checkCpuName(*options.cpu), "--cpu ", *options.cpu));
  if (!ops::findCpu(*options.cpu)->isMicrocontroller()) {
    return {};
  }
  const Precision precision = options.effectivePrecision();
  QUENCH_REQUIRE(
      precision == Precision::f32 || precision == Precision::int8 || precision == Precision::int16,
      "--cpu ", *options.cpu, " reads weights that are not encoded, so --precision ",
      options.precision.value_or(precision),
      precision == Precision::int8_weights ? " without --calib" : "",
      " would save nothing on them; use f32, or int8 or int16 with --calib DATA");
  QUENCH_REQUIRE(
      std::ranges::count(options.targets.names, "cpu") == std::ssize(options.targets.names),
      "--cpu ", *options.cpu, " loads no plugins, so --target can name only cpu");
  QUENCH_REQUIRE(!options.autotunes && !options.tuning, "--cpu ", *options.cpu,
                 " has no kernels to choose among, so --autotune and --tuning have no effect");
  return {};
}

}  // namespace quench::driver
