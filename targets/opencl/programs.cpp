#include "targets/opencl/programs.h"

#include <algorithm>
#include <set>

#include "kernel_sources.h"
#include "targets/opencl/blob.h"
#include "targets/opencl/cache_entry.h"

namespace quench::opencl {
namespace {

/// Empty if the driver gives none.
std::string binaryOf(cl_program program) {
  size_t size = 0;
  if (api().clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof(size), &size, nullptr) !=
      CL_SUCCESS) {
    return {};
  }
  std::string binary(size, '\0');
  char* data = binary.data();
  const cl_int code = api().clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(data),
                                             static_cast<void*>(&data), nullptr);
  return code == CL_SUCCESS ? binary : "";
}

std::string_view sourceOf(Kernel kernel) {
  switch (kernel) {
    case Kernel::convolution:
      return sources::convolution;
    case Kernel::depthwise:
      return sources::depthwise;
    case Kernel::matmul:
      return sources::matmul;
    case Kernel::pooling:
      return sources::pooling;
    case Kernel::reduce:
      return sources::reduce;
    case Kernel::binary:
      return sources::binary;
    case Kernel::unary:
      return sources::unary;
    case Kernel::resample:
      return sources::resample;
    case Kernel::copy:
      break;
  }
  return sources::copy;
}

}  // namespace

cl_program Programs::get(const Variant& variant, std::string_view cached) {
  if (const auto found = built_.find(variant); found != built_.end()) {
    return found->second.program.get();
  }
  const std::string source =
      std::string(sources::arguments).append(sources::common).append(sourceOf(variant.kernel));
  // Without -w, some drivers print their compiler's warnings.
  const std::string options =
      std::string("-cl-std=CL1.2 -w -DINTEGER=") + (variant.isInteger ? "1" : "0") +
      " -DPIXELS=" + std::to_string(variant.pixels) + " -DDIVIDES_EXACTLY=" +
      (hardware_.dividesExactly ? "1 -cl-fp32-correctly-rounded-divide-sqrt" : "0");
  Built built{.key = hashOf(options, hashOf(source))};
  const std::string_view binary = findBinary(cached, built.key);
  built.program = binary.empty() ? nullptr : fromBinary(binary, options);
  if (built.program) {
    built.binary = binary;
  } else {
    built.program = fromSource(source, options);
    built.replacesRefused = !binary.empty();
  }
  return built_.emplace(variant, std::move(built)).first->second.program.get();
}

std::string Programs::cacheEntry(const Plan& plan, std::string_view cached) {
  std::set<Variant> variants;
  for (const Launch& launch : plan.launches) {
    variants.insert(launch.variant);
  }
  const auto isCached = [&](const Variant& variant) {
    const Built& built = built_.at(variant);
    return !built.replacesRefused && !findBinary(cached, built.key).empty();
  };
  if (std::ranges::all_of(variants, isCached)) {
    return {};
  }
  std::string entry;
  for (const Variant& variant : variants) {
    Built& built = built_.at(variant);
    built.replacesRefused = false;
    if (built.binary.empty()) {
      built.binary = binaryOf(built.program.get());
    }
    appendBinary(entry, built.key, built.binary);
  }
  return entry;
}

Owned<cl_program> Programs::fromSource(const std::string& source,
                                       const std::string& options) const {
  const char* text = source.c_str();
  Owned<cl_program> program(
      create("create a program", api().clCreateProgramWithSource, context_, 1, &text, nullptr));
  const cl_int code =
      api().clBuildProgram(program.get(), 1, &hardware_.id, options.c_str(), nullptr, nullptr);
  if (code != CL_SUCCESS) {
    size_t size = 0;
    api().clGetProgramBuildInfo(program.get(), hardware_.id, CL_PROGRAM_BUILD_LOG, 0, nullptr,
                                &size);
    std::vector<char> log(size + 1);
    api().clGetProgramBuildInfo(program.get(), hardware_.id, CL_PROGRAM_BUILD_LOG, size, log.data(),
                                nullptr);
    throw std::runtime_error(
        "the OpenCL driver of '" + hardware_.name + "' could not build a kernel (error " +
        std::to_string(code) +
        "); choose another device, or run with --portable. It says: " + log.data());
  }
  return program;
}

Owned<cl_program> Programs::fromBinary(std::string_view binary, const std::string& options) const {
  const size_t size = binary.size();
  const auto* data = reinterpret_cast<const unsigned char*>(binary.data());
  cl_int code = CL_SUCCESS;
  Owned<cl_program> program(
      api().clCreateProgramWithBinary(context_, 1, &hardware_.id, &size, &data, nullptr, &code));
  if (code != CL_SUCCESS || api().clBuildProgram(program.get(), 1, &hardware_.id, options.c_str(),
                                                 nullptr, nullptr) != CL_SUCCESS) {
    return nullptr;
  }
  return program;
}

}  // namespace quench::opencl
