quench_library(base LEAN)
