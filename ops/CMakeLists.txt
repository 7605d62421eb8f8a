quench_library(ops LEAN PUBLIC quench_base)
