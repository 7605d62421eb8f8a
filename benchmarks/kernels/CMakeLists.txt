find_package(benchmark QUIET CONFIG)
quench_require(benchmark_FOUND "Google Benchmark" libbenchmark-dev)
# The graphs are built with the tests' helper.
find_package(GTest REQUIRED CONFIG)

add_executable(quench-microbenchmarks kernels.cpp peaks.cpp)
quench_own_target(quench-microbenchmarks)
target_link_libraries(quench-microbenchmarks PRIVATE
  quench_kernels benchmark::benchmark GTest::gtest)
target_compile_options(quench-microbenchmarks PRIVATE -O1)

add_test(NAME benchmarks.MicrobenchmarksRun
  COMMAND quench-microbenchmarks --benchmark_filter=peak|depthwise_3x3/|softmax
    --benchmark_min_time=0.001)
