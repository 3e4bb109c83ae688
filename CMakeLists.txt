# For FetchContent and add_subdirectory. Meson builds Weir, and this imports what it builds.
cmake_minimum_required(VERSION 3.21)
project(Weir C CXX)

set(WEIR_MESON_OPTIONS "" CACHE STRING "A list of options for `meson setup`, such as -Dsql=disabled")
find_program(WEIR_MESON meson REQUIRED)

set(built "${CMAKE_CURRENT_BINARY_DIR}/meson")
if(EXISTS "${built}/build.ninja")
  set(again --reconfigure)
else()
  set(again "")
endif()
execute_process(
  COMMAND "${CMAKE_COMMAND}" -E env "CC=${CMAKE_C_COMPILER}" "CXX=${CMAKE_CXX_COMPILER}"
    "${WEIR_MESON}" setup ${again} -Dapps=false -Dtests=false ${WEIR_MESON_OPTIONS}
    "${built}" "${CMAKE_CURRENT_SOURCE_DIR}"
  COMMAND_ERROR_IS_FATAL ANY)

include("${built}/packaging/WeirUninstalled.cmake")
get_directory_property(imported IMPORTED_TARGETS)
set_property(TARGET ${imported} PROPERTY IMPORTED_GLOBAL TRUE)
list(FILTER imported INCLUDE REGEX "^Weir::")

set(libraries "")
foreach(target IN LISTS imported)
  get_target_property(library ${target} IMPORTED_LOCATION)
  list(APPEND libraries "${library}")
  add_dependencies(${target} weir-libraries)
endforeach()
add_custom_target(weir-libraries
  COMMAND "${WEIR_MESON}" compile -C "${built}"
  BYPRODUCTS ${libraries}
  USES_TERMINAL)
