# libtrace.so: the front, a back end for the standard ABI and for each other MPI ABI that is
# installed, and the recorder.

set(WEFT_MPICC "mpicc;mpicc.openmpi;mpicc.mpich" CACHE STRING
    "MPI compiler wrappers to build back ends for; the first of each ABI counts")

set(wrappers_on_path "")
foreach(name IN LISTS WEFT_MPICC)
  unset(path)
  find_program(path "${name}" NO_CACHE)
  if(path)
    list(APPEND wrappers_on_path "${path}")
  endif()
endforeach()

set(generator "${CMAKE_CURRENT_SOURCE_DIR}/generator")
set(out "${CMAKE_CURRENT_BINARY_DIR}")
execute_process(
  COMMAND "${Python3_EXECUTABLE}" -B "${generator}/installation.py" "${CMAKE_C_COMPILER}"
          ${wrappers_on_path}
  OUTPUT_VARIABLE installations COMMAND_ERROR_IS_FATAL ANY)
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/mpi.json" CONTENT "${installations}")

string(JSON count LENGTH "${installations}")
if(count EQUAL 0)
  message(FATAL_ERROR "Found neither Open MPI nor MPICH. Install one, or set WEFT_MPICC to its mpicc.")
endif()

file(GLOB front_sources CONFIGURE_DEPENDS *.cpp)
add_library(trace SHARED entries.S ${front_sources})
set(generated "${out}/symbols.inc" "${out}/back_ends.inc")
file(GLOB role_sources CONFIGURE_DEPENDS roles/*.cpp)
file(GLOB generator_inputs CONFIGURE_DEPENDS generator/*.py)

# open_calls.hpp says why.
set_source_files_properties(bindings.cpp file_hooks.cpp roles/back_end.cpp PROPERTIES COMPILE_OPTIONS
  "-fno-exceptions;-fasynchronous-unwind-tables;$<$<CXX_COMPILER_ID:GNU>:-fno-reorder-blocks-and-partition>")

function(add_back_end abi)
  add_library(weft_${abi} OBJECT ${role_sources})
  target_include_directories(weft_${abi} PRIVATE "${out}")
  target_compile_definitions(weft_${abi} PRIVATE WEFT_ABI=${abi} WEFT_WRAPPERS="wrappers_${abi}.inc")
  add_dependencies(weft_${abi} weft_generated)
  compile_together(weft_${abi} roles)
  target_link_libraries(trace PRIVATE weft_${abi})
  set(generated ${generated} "${out}/wrappers_${abi}.inc" PARENT_SCOPE)
endfunction()

add_back_end(standard)
target_compile_definitions(weft_standard PRIVATE WEFT_STANDARD_ABI)
math(EXPR last "${count} - 1")
foreach(index RANGE ${last})
  string(JSON abi MEMBER "${installations}" ${index})
  string(JSON includes GET "${installations}" ${abi} includes)
  string(JSON library GET "${installations}" ${abi} library)
  message(STATUS "Back end for ${abi}: ${library}")
  add_back_end(${abi})
  target_include_directories(weft_${abi} SYSTEM PRIVATE ${includes})
  list(APPEND generator_inputs "${library}")
endforeach()

add_custom_command(
  OUTPUT ${generated}
  COMMAND "${Python3_EXECUTABLE}" -B "${generator}/generate.py" "${out}" "${CMAKE_C_COMPILER}"
          "${CMAKE_NM}" "${PROJECT_BINARY_DIR}/mpi.json"
  DEPENDS ${generator_inputs} roles.txt optional_functions.txt roles/mpi_header.h
          "${PROJECT_BINARY_DIR}/mpi.json" "${PROJECT_SOURCE_DIR}/tracer/events/mpi_functions.def"
  COMMENT "Generating the MPI wrappers" VERBATIM)
add_custom_target(weft_generated DEPENDS ${generated})
add_dependencies(trace weft_generated)
if(WEFT_SANITIZE)
  compile_together(trace .)
endif()

target_include_directories(trace PRIVATE "${out}")
target_link_libraries(trace PRIVATE weft_record weft_hooks weft_format ${CMAKE_DL_LIBS})
# Whatever libtrace.so linked dynamically would be forced on every process, ahead of the version
# that the process brings. So it carries private copies, and exports none of them.
target_link_options(trace PRIVATE -static-libstdc++
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--exclude-libs,ALL"
  "LINKER:--gc-sections,-z,defs,-z,nodelete,-z,now")
set_target_properties(trace PROPERTIES LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
install(TARGETS trace LIBRARY DESTINATION lib)
# So that -lovni finds weft.
add_custom_command(TARGET trace POST_BUILD COMMAND "${CMAKE_COMMAND}" -E create_symlink libtrace.so
                   "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libovni.so")
install(FILES "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libovni.so" DESTINATION lib)
