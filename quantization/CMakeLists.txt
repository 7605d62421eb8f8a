quench_library(quantization PUBLIC quench_ir PRIVATE quench_transforms quench_simulator)
quench_tablegen(quench_quantization passes.td passes.h.inc -gen-pass-decls -name Quantization)
quench_use_ir_header(quench_quantization)
