// Uses the C API from C.
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Takes one artifact, as a file and in memory, that negates and transposes an f32[2, 3]. Gives the
/// text of the first check that fails, or NULL.
const char* quench_test_c_client(const char* path, const void* bytes, size_t size);

#ifdef __cplusplus
}
#endif
