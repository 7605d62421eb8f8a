# The component `python`, which is what a wheel holds besides the Python sources and the other
# components that pyproject.toml names: the native module, and the shared libraries of the `quench`
# command that a system may lack. It is installed only when it is named.

install(TARGETS quench_native LIBRARY DESTINATION _native COMPONENT python EXCLUDE_FROM_ALL)

quench_install_license(nanobind ${nanobind_DIR} EXCLUDE_FROM_ALL COMPONENTS python)
# nanobind's package has the licence of its hash map only at the top of a header.
file(READ ${nanobind_DIR}/../ext/robin_map/include/tsl/robin_map.h header)
string(FIND "${header}" "#ifndef" length)
string(SUBSTRING "${header}" 0 ${length} notice)
file(CONFIGURE OUTPUT robin-map/LICENSE CONTENT "@notice@" @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/robin-map/LICENSE
  DESTINATION ${QUENCH_LICENSE_DESTINATION}/robin-map COMPONENT python EXCLUDE_FROM_ALL)

install(CODE "
  set(QUENCH_LICENSE_DIR [[${QUENCH_LICENSE_DIR}]])
  set(QUENCH_REQUIRE_LICENSES ${QUENCH_REQUIRE_LICENSES})
  include([[${CMAKE_CURRENT_LIST_DIR}/Vendor.cmake]])
  quench_vendor([[$<TARGET_FILE:quench>]] \"\${CMAKE_INSTALL_PREFIX}\")
" COMPONENT python EXCLUDE_FROM_ALL)

if(SKBUILD)
  # Unlike a RUNPATH, an RPATH also serves the libraries' own dependencies.
  set_target_properties(quench PROPERTIES INSTALL_RPATH $ORIGIN/../lib/vendored)
  target_link_options(quench PRIVATE LINKER:--disable-new-dtags,--as-needed)
endif()
