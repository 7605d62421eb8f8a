find_package(JPEG QUIET)
quench_require(JPEG_FOUND libjpeg libjpeg-dev)
find_package(PNG QUIET)
quench_require(PNG_FOUND libpng libpng-dev)
find_package(PkgConfig QUIET)
quench_require(PkgConfig_FOUND pkg-config pkgconf)
# libzip's own CMake files fail unless its command-line tools are installed too.
pkg_check_modules(ZIP QUIET IMPORTED_TARGET libzip>=1.7)
quench_require(ZIP_FOUND libzip libzip-dev)
find_path(QUENCH_STB_DIR stb_image_resize.h PATH_SUFFIXES stb)
quench_require(QUENCH_STB_DIR stb libstb-dev)

quench_library(data
  PUBLIC quench_ops quench_onnx_proto
  PRIVATE JPEG::JPEG PNG::PNG PkgConfig::ZIP)
target_include_directories(quench_data SYSTEM PRIVATE ${QUENCH_STB_DIR})
