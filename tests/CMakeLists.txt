find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)

add_compile_options(-O0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(weft_test_support OBJECT ${support_sources})
compile_together(weft_test_support support)
target_link_libraries(weft_test_support PUBLIC weft_emulator)
add_executable(halo_trace tools/halo_trace.cpp)
target_compile_options(halo_trace PRIVATE -O2)
target_link_libraries(halo_trace PRIVATE weft_emulator)
add_executable(convert_in_periods tools/convert_in_periods.cpp)
target_link_libraries(convert_in_periods PRIVATE weft_emulator)

file(GLOB unit_sources CONFIGURE_DEPENDS */*_test.cpp)
add_executable(weft_tests ${unit_sources})
compile_together(weft_tests emulator)
compile_together(weft_tests tracer)
target_link_libraries(weft_tests PRIVATE weft_test_support weft_record GTest::gmock GTest::gtest_main
                                         nlohmann_json::nlohmann_json)
include(GoogleTest)
gtest_discover_tests(weft_tests DISCOVERY_TIMEOUT 60)

# With libFuzzer it looks for faults; without, it runs the inputs that have shown one.
add_executable(fuzz_parsers fuzz/parsers.cpp ../tracer/unwind/frame_rule.cpp)
target_link_libraries(fuzz_parsers PRIVATE weft_commands)
if(WEFT_SANITIZE MATCHES fuzzer)
  target_link_options(fuzz_parsers PRIVATE -fsanitize=fuzzer)
else()
  target_sources(fuzz_parsers PRIVATE fuzz/rerun.cpp)
  add_test(NAME fuzz/found COMMAND fuzz_parsers "${CMAKE_CURRENT_SOURCE_DIR}/fuzz/found")
  set_tests_properties(fuzz/found PROPERTIES TIMEOUT 120)
endif()

# For the tests to know what this build has.
get_target_property(of_emulator weft_emulator COMPILE_DEFINITIONS)
get_target_property(of_hooks weft_hooks COMPILE_DEFINITIONS)
string(REGEX MATCH "address|thread" sanitizer "${WEFT_SANITIZE}")
set(runtime "")
if(sanitizer)
  string(SUBSTRING ${sanitizer} 0 1 letter)
  set(name lib${letter}san.so)
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND sanitizer STREQUAL address)  # See scripts/sanitize.
    set(name libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so)
  endif()
  execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=${name}
                  OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/features.txt" CONTENT "${of_emulator};${of_hooks}\n${runtime}\n")

# These run the product as a user does, with a real mpirun.
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */test_*.py)
foreach(script IN LISTS scripts)
  add_test(NAME ${script} COMMAND "${Python3_EXECUTABLE}" -B -m support.runner ${script}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(${script} PROPERTIES ENVIRONMENT "WEFT_BUILD=${PROJECT_BINARY_DIR}"
                       TIMEOUT 600 FAIL_REGULAR_EXPRESSION "Ran 0 tests")
endforeach()
# The longest start first, so that no core is left idle at the end.
set_tests_properties(tracer/test_kills.py page/test_page.py tracer/test_trouble.py
                     emulator/test_workers.py PROPERTIES COST 100)
# Their planted delays must stand out, and another test's spinning ranks would add delays of their own.
# Ranks that share a core can also miss the ticks at which samples are taken.
set_tests_properties(emulator/test_report.py emulator/test_replay.py emulator/test_code.py
                     emulator/test_losses.py manual/test_manual.py tracer/test_samples.py
                     PROPERTIES RUN_SERIAL ON)
