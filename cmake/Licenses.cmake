# Finds the licence texts of the libraries that Quench's programs contain, in the packages that
# brought those libraries. Both configuring and installing use it.

set(QUENCH_LICENSE_DESTINATION share/licenses/quench)

# Debian's copyright file, and the full texts that it only points to.
function(_quench_debian_license variable path)
  file(REAL_PATH ${path} path)
  # A package may know a file of /usr/lib by its older name in /lib.
  string(REGEX REPLACE "^/usr/lib/" "/lib/" older ${path})
  execute_process(COMMAND dpkg-query --search ${path} ${older} OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:,]+" owner "${owner}")
  set(copyright /usr/share/doc/${owner}/copyright)
  if(owner AND EXISTS ${copyright})
    file(READ ${copyright} text)
    string(REGEX MATCHALL "/usr/share/common-licenses/[-.A-Za-z0-9]*[A-Za-z0-9]" cited "${text}")
    list(REMOVE_DUPLICATES cited)
    file(GLOB texts ${copyright} ${cited})
    set(${variable} ${texts} PARENT_SCOPE)
  endif()
endfunction()

# quench_find_license(VARIABLE NAME PATH) lists the texts for the library NAME, of which PATH is a
# file or a folder.
function(quench_find_license variable name path)
  set(texts "")
  if(QUENCH_LICENSE_DIR AND IS_DIRECTORY ${QUENCH_LICENSE_DIR}/${name})
    file(GLOB texts LIST_DIRECTORIES false ${QUENCH_LICENSE_DIR}/${name}/*)
  elseif(path MATCHES "^(.*/(site|dist)-packages/[^/]+)/")
    file(GLOB_RECURSE texts ${CMAKE_MATCH_1}-*.dist-info/licenses/*)
  else()
    _quench_debian_license(texts ${path})
  endif()

  if(NOT texts)
    string(CONCAT problem "No licence text was found for ${name} (${path}). Put it in a folder "
      "DIR/${name}, and give -DQUENCH_LICENSE_DIR=DIR.")
    if(QUENCH_REQUIRE_LICENSES)
      message(FATAL_ERROR
        "${problem} A build that nobody else will get may have -DQUENCH_REQUIRE_LICENSES=OFF.")
    endif()
    message(WARNING "${problem} Until then, an installation lacks it.")
  endif()

  # A link, such as that from GPL to GPL-3, would be installed as one.
  set(files "")
  foreach(text IN LISTS texts)
    file(REAL_PATH ${text} text)
    list(APPEND files ${text})
  endforeach()
  set(${variable} ${files} PARENT_SCOPE)
endfunction()

# quench_install_license(NAME PATH [EXCLUDE_FROM_ALL] COMPONENTS components...)
function(quench_install_license name path)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" COMPONENTS)
  quench_find_license(texts ${name} ${path})
  foreach(component IN LISTS arg_COMPONENTS)
    install(FILES ${texts} DESTINATION ${QUENCH_LICENSE_DESTINATION}/${name}
      COMPONENT ${component} ${arg_UNPARSED_ARGUMENTS})
  endforeach()
endfunction()
