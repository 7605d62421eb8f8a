find_package(GTest QUIET CONFIG)
quench_require(GTest_FOUND GoogleTest libgtest-dev libgmock-dev)
include(GoogleTest)

# quench_unit_tests(FOLDER libraries...) builds the GoogleTest sources of tests/FOLDER.
function(quench_unit_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.c)
  add_executable(test_${folder} ${sources})
  quench_own_target(test_${folder})
  target_link_libraries(test_${folder} PRIVATE ${ARGN} GTest::gmock_main)
  target_compile_options(test_${folder} PRIVATE -O1)
  set_target_properties(test_${folder} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  gtest_discover_tests(test_${folder} TEST_PREFIX ${folder}. DISCOVERY_MODE PRE_TEST)
endfunction()

quench_unit_tests(ops quench_ops)
quench_unit_tests(data quench_data)
target_compile_definitions(test_data PRIVATE
  QUENCH_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/data/fixtures")

quench_unit_tests(kernels quench_kernels)
add_test(NAME kernels.InstructionSetsShareNoCode
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECTS=$<TARGET_OBJECTS:quench_microkernels>"
    -P ${CMAKE_CURRENT_SOURCE_DIR}/kernels/check_linkage.cmake)
