find_package(Eigen3 3.4 QUIET NO_MODULE)
quench_require(Eigen3_FOUND Eigen libeigen3-dev)

quench_library(simulator PUBLIC quench_ops PRIVATE quench_reference Eigen3::Eigen)
