cmake_minimum_required(VERSION 3.21)
project(weft VERSION 0.1.0 LANGUAGES C CXX ASM)

option(BUILD_TESTING "Build the tests" ON)
option(WEFT_UNITY "Compile whole folders as one file, which takes a third of the time" ON)
option(WEFT_WERROR "Treat compiler warnings as errors" OFF)
set(WEFT_SANITIZE "" CACHE STRING "What -fsanitize gets, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The build folder has the shape of an installation, so `weft run` finds the library in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

include_directories("${PROJECT_SOURCE_DIR}")
add_compile_definitions(WEFT_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${WEFT_WERROR}>:-Werror>)
# GCC 12 warns falsely about string concatenation (GCC bug 105651).
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

if(WEFT_SANITIZE)
  add_compile_options(-fsanitize=${WEFT_SANITIZE} -fno-sanitize-recover=all -fno-sanitize=vptr,float-cast-overflow)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${WEFT_SANITIZE})
endif()

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

# Makes one unit of the target's sources in these folders, or below; "." is the present folder alone.
# Their private names must differ; the compiler tells.
function(compile_together target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${WEFT_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  string(MAKE_C_IDENTIFIER "${ARGV1}" unit)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source OUTPUT_VARIABLE path)
    cmake_path(RELATIVE_PATH path)
    string(REGEX REPLACE "/.*" "" folder "${path}")
    if(folder IN_LIST ARGN OR (folder STREQUAL path AND "." IN_LIST ARGN))
      set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${unit})
    endif()
  endforeach()
endfunction()

add_subdirectory(tracer)
add_subdirectory(pmpi_wrappers)
add_subdirectory(emulator)
add_subdirectory(scripts/packaging)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
