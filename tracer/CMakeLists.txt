# Static archives come first: pmpi_wrappers/CMakeLists.txt says why.
find_library(WEFT_ZSTD_LIBRARY NAMES libzstd.a zstd REQUIRED)
find_library(WEFT_ZLIB_LIBRARY NAMES libz.a z REQUIRED)
find_path(WEFT_ZSTD_INCLUDE zstd.h REQUIRED)
find_path(WEFT_ZLIB_INCLUDE zlib.h REQUIRED)

file(GLOB format_sources CONFIGURE_DEPENDS format/*.cpp)
add_library(weft_format STATIC ${format_sources})
target_include_directories(weft_format SYSTEM PUBLIC "${WEFT_ZSTD_INCLUDE}" "${WEFT_ZLIB_INCLUDE}")
target_link_libraries(weft_format PUBLIC "${WEFT_ZSTD_LIBRARY}" "${WEFT_ZLIB_LIBRARY}")
target_compile_definitions(weft_format PUBLIC ZLIB_CONST)

add_library(weft_events STATIC events/catalog.cpp)

file(GLOB record_sources CONFIGURE_DEPENDS record/*.cpp record/*.S unwind/*.cpp ledger/*.cpp)
add_library(weft_record OBJECT ${record_sources})
compile_together(weft_record ledger)
# An optimised build keeps these files apart, so that no code of a signal handler is inlined elsewhere.
if(WEFT_SANITIZE)
  compile_together(weft_record record unwind)
endif()
# Before glibc 2.34, threads and timers have libraries of their own.
find_package(Threads REQUIRED)
target_link_libraries(weft_record PUBLIC weft_format Threads::Threads rt)

file(GLOB hook_sources CONFIGURE_DEPENDS hooks/*.cpp hooks/launchers/*.cpp)
add_library(weft_hooks OBJECT ${hook_sources})
find_package(nlohmann_json REQUIRED)
target_link_libraries(weft_hooks PUBLIC weft_format PRIVATE nlohmann_json::nlohmann_json)
install(DIRECTORY hooks/include/ DESTINATION include)
foreach(name __init__.py py.typed)
  configure_file(hooks/python/weft/${name} "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/python/weft/${name}" COPYONLY)
  install(FILES hooks/python/weft/${name} DESTINATION lib/python/weft)
endforeach()

# The header lies among Clang's own, which must not come before the compiler's.
file(GLOB clang_headers /usr/lib/llvm-*/lib/clang/*/include)
find_file(WEFT_OMPT_HEADER omp-tools.h PATHS ${clang_headers})
if(WEFT_OMPT_HEADER)
  configure_file("${WEFT_OMPT_HEADER}" ompt/omp-tools.h COPYONLY)
  target_include_directories(weft_hooks SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/ompt")
  target_compile_definitions(weft_hooks PRIVATE WEFT_HAS_OMPT)
else()
  message(WARNING "omp-tools.h was not found, so OpenMP will go unrecorded.")
endif()
if(WEFT_SANITIZE MATCHES thread)
  target_compile_definitions(weft_hooks PRIVATE WEFT_THREAD_SANITIZER)
endif()
