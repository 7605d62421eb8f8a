quench_library(transforms PUBLIC quench_ir PRIVATE quench_simulator)
quench_tablegen(quench_transforms passes.td passes.h.inc -gen-pass-decls -name Transform)
quench_use_ir_header(quench_transforms)
