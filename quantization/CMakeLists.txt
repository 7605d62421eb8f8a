quench_library(quantization PUBLIC quench_ir PRIVATE quench_transforms quench_simulator)
quench_tablegen(quench_quantization passes.td passes.h.inc -gen-pass-decls -name Quantization)
quench_use_ir_header(quench_quantization)
# These run over every activation or weight.
set_source_files_properties(channel_noise.cpp histogram.cpp input_moments.cpp weights.cpp PROPERTIES
  COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
