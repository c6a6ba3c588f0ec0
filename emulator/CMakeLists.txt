find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(TBB REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS read/*.cpp model/*.cpp write/*.cpp)
add_library(weft_emulator STATIC ${sources})
target_link_libraries(weft_emulator
  PUBLIC weft_format weft_events fmt::fmt
  PRIVATE nlohmann_json::nlohmann_json TBB::tbb)

file(GLOB commands CONFIGURE_DEPENDS cli/*.cpp)
add_executable(weft ${commands})
target_link_libraries(weft PRIVATE weft_emulator CLI11::CLI11)
install(TARGETS weft RUNTIME DESTINATION bin)
