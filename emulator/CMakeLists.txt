find_package(absl REQUIRED)
find_package(cereal REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/emulator/(cli|doctor|workers/plugin)/[^/]*$")
add_library(weft_emulator STATIC ${sources})
target_compile_options(weft_emulator PRIVATE $<$<CONFIG:Release>:-O2>)  # As fast, and built sooner.
target_compile_options(weft_emulator PUBLIC -fwrapv)  # A damaged file can make any sum overflow.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # GCC would clear and copy records with instructions that take 30 cycles to start.
  target_compile_options(weft_emulator PRIVATE $<$<CONFIG:Release>:-mstringop-strategy=libcall>)
endif()
compile_together(weft_emulator analysis)
compile_together(weft_emulator write)
compile_together(weft_emulator read sites trace files text workers)
compile_together(weft_emulator mpi timeline order clocks run)
compile_together(weft_emulator convert model study watch)
target_link_libraries(weft_emulator
  PUBLIC weft_format weft_events fmt::fmt absl::btree absl::flat_hash_map absl::inlined_vector
         absl::node_hash_map absl::flat_hash_set absl::strings
  PRIVATE cereal::cereal nlohmann_json::nlohmann_json Threads::Threads)

# The page's scripts are modules for the tools, and one script in the page.
set(modules text elements view address picture search palette raster lane details steering table area
    timeline tabs matrix steps report_tables charts diff_cards cursor flame source problems wait_graph main)
list(TRANSFORM modules APPEND .js)
foreach(name IN LISTS modules ITEMS page.html page.css)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "write/html/${name}")
  file(READ "write/html/${name}" text)
  cmake_path(GET name EXTENSION extension)
  string(REGEX REPLACE "\nimport [^;]*;" "" text "${text}")
  string(REPLACE "\nexport " "\n" text "${text}")
  string(APPEND "all${extension}" "${text}")
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS write/html/scaling.html)
file(READ write/html/scaling.html scaling)
file(CONFIGURE OUTPUT html_sources.cpp @ONLY CONTENT [[namespace weft::html {
const char* page = R"source(@all.html@)source";
const char* style = R"source(@all.css@)source";
const char* script = R"source(@all.js@)source";
const char* scaling_page = R"source(@scaling@)source";
}]])
target_sources(weft_emulator PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/html_sources.cpp")

find_library(WEFT_OTF2_LIBRARY otf2)
find_path(WEFT_OTF2_INCLUDE otf2/OTF2_Definitions.h)
if(WEFT_OTF2_LIBRARY AND WEFT_OTF2_INCLUDE)
  file(STRINGS "${WEFT_OTF2_INCLUDE}/otf2/OTF2_GeneralDefinitions.h" otf2_is_3 REGEX "VERSION_MAJOR +[3-9]")
endif()
if(otf2_is_3)
  target_compile_definitions(weft_emulator PRIVATE WEFT_HAS_OTF2)
  target_include_directories(weft_emulator SYSTEM PRIVATE "${WEFT_OTF2_INCLUDE}")
  target_link_libraries(weft_emulator PRIVATE "${WEFT_OTF2_LIBRARY}")
else()
  message(WARNING "OTF2 3 was not found, so weft will neither read nor write it.")
endif()

find_library(WEFT_SQLITE_LIBRARY sqlite3)
find_path(WEFT_SQLITE_INCLUDE sqlite3.h)
if(WEFT_SQLITE_LIBRARY AND WEFT_SQLITE_INCLUDE)
  target_compile_definitions(weft_emulator PRIVATE WEFT_HAS_SQLITE)
  target_include_directories(weft_emulator SYSTEM PRIVATE "${WEFT_SQLITE_INCLUDE}")
  target_link_libraries(weft_emulator PRIVATE "${WEFT_SQLITE_LIBRARY}")
else()
  message(WARNING "SQLite was not found, so weft will not export to it.")
endif()

find_path(WEFT_PROTOZERO_INCLUDE protozero/pbf_writer.hpp)
if(WEFT_PROTOZERO_INCLUDE)
  target_compile_definitions(weft_emulator PRIVATE WEFT_HAS_PROTOZERO)
  target_include_directories(weft_emulator SYSTEM PRIVATE "${WEFT_PROTOZERO_INCLUDE}")
else()
  message(WARNING "protozero was not found, so weft will not export to Perfetto.")
endif()

find_library(WEFT_DW_LIBRARY dw)
find_library(WEFT_ELF_LIBRARY elf)
find_path(WEFT_DW_INCLUDE elfutils/libdwfl.h)
if(WEFT_DW_LIBRARY AND WEFT_ELF_LIBRARY AND WEFT_DW_INCLUDE)
  target_compile_definitions(weft_emulator PRIVATE WEFT_HAS_LIBDW)
  target_include_directories(weft_emulator SYSTEM PRIVATE "${WEFT_DW_INCLUDE}")
  target_link_libraries(weft_emulator PRIVATE "${WEFT_DW_LIBRARY}" "${WEFT_ELF_LIBRARY}")
else()
  message(WARNING "libdw was not found, so call sites will be shown as offsets.")
endif()

file(GLOB commands CONFIGURE_DEPENDS cli/*.cpp doctor/*.cpp)
list(FILTER commands EXCLUDE REGEX /main.cpp$)
add_library(weft_commands STATIC ${commands})
compile_together(weft_commands cli doctor)
target_compile_options(weft_commands PUBLIC $<$<CONFIG:Release>:-O1>)  # Nothing here is hot.
target_link_libraries(weft_commands PUBLIC weft_emulator CLI11::CLI11 ${CMAKE_DL_LIBS})
add_executable(weft cli/main.cpp)
target_link_libraries(weft PRIVATE weft_commands)
set_target_properties(weft PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

# A plug-in for each MPI, which only --distributed loads.
file(READ "${PROJECT_BINARY_DIR}/mpi.json" installations)
string(JSON count LENGTH "${installations}")
foreach(number RANGE 1 ${count})
  math(EXPR index "${number} - 1")
  string(JSON abi MEMBER "${installations}" ${index})
  string(JSON includes GET "${installations}" ${abi} includes)
  string(JSON library GET "${installations}" ${abi} library)
  add_library(weft_transport_${abi} MODULE workers/plugin/mpi_transport.cpp)
  target_include_directories(weft_transport_${abi} SYSTEM PRIVATE ${includes})
  target_compile_definitions(weft_transport_${abi} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(weft_transport_${abi} PRIVATE "${library}")
  set_target_properties(weft_transport_${abi} PROPERTIES PREFIX "" OUTPUT_NAME ${abi}
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/weft" INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS weft_transport_${abi} LIBRARY DESTINATION lib/weft)
endforeach()
