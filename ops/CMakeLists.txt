quench_library(ops LEAN PUBLIC quench_base)

# All but these only check and describe ops, and count towards the runtime's size.
target_compile_options(quench_ops PRIVATE -Os)
set_source_files_properties(element_type.cpp weight_encoding.cpp weight_layout.cpp PROPERTIES
  COMPILE_OPTIONS -O3)
