# Runs while a wheel is installed.

include(${CMAKE_CURRENT_LIST_DIR}/Licenses.cmake)

# quench_vendor(PROGRAM PREFIX) copies the program's shared libraries to PREFIX/lib/vendored, with
# their licences. Those left out are the ones that manylinux expects of every system.
function(quench_vendor program prefix)
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${program}
    RESOLVED_DEPENDENCIES_VAR libraries
    PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|z|gcc_s|stdc\\+\\+)\\.so")
  foreach(library IN LISTS libraries)
    cmake_path(GET library STEM stem)
    quench_find_license(texts ${stem} ${library})
    if(texts)
      file(INSTALL ${texts} DESTINATION ${prefix}/${QUENCH_LICENSE_DESTINATION}/${stem})
    endif()

    # A wheel holds no links, so each library is copied once, under the name that it is loaded by.
    cmake_path(GET library FILENAME name)
    file(REAL_PATH ${library} file)
    file(INSTALL ${file} DESTINATION ${prefix}/lib/vendored RENAME ${name})
  endforeach()
endfunction()
