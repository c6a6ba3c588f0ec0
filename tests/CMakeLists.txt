find_package(GTest REQUIRED)

file(GLOB unit_sources CONFIGURE_DEPENDS support/*.cpp */*_test.cpp)
add_executable(weft_tests ${unit_sources})
target_link_libraries(weft_tests PRIVATE weft_emulator weft_record GTest::gmock GTest::gtest_main)
target_compile_options(weft_tests PRIVATE -O0)
set_target_properties(weft_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
include(GoogleTest)
gtest_discover_tests(weft_tests DISCOVERY_TIMEOUT 60)

# These run the product as a user does, with a real mpirun.
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */test_*.py)
foreach(script IN LISTS scripts)
  add_test(NAME ${script} COMMAND "${Python3_EXECUTABLE}" -B -m unittest -v ${script}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(${script} PROPERTIES ENVIRONMENT "WEFT_BUILD=${PROJECT_BINARY_DIR}"
                       TIMEOUT 400 FAIL_REGULAR_EXPRESSION "Ran 0 tests")
endforeach()
