quench_library(quantization PUBLIC quench_ir PRIVATE quench_transforms quench_simulator)
quench_tablegen(quench_quantization passes.td passes.h.inc -gen-pass-decls -name Quantization)
quench_use_ir_header(quench_quantization)
# These run over every activation or weight.
set_source_files_properties(
  channel_statistics.cpp distribution.cpp float_weights.cpp input_moments.cpp integer_plan.cpp
  noise_model.cpp range.cpp weight_grid.cpp weights.cpp
  PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
