# What an installation has beside the programs. Each file finds the prefix from its own place.

include(CMakePackageConfigHelpers)
add_library(weft_header INTERFACE)
set_target_properties(weft_header PROPERTIES EXPORT_NAME header)
target_link_libraries(weft_header INTERFACE ${CMAKE_DL_LIBS})
install(TARGETS weft_header EXPORT weft INCLUDES DESTINATION include)
install(TARGETS weft EXPORT weft RUNTIME DESTINATION bin)
install(EXPORT weft NAMESPACE weft:: FILE weft-config.cmake DESTINATION lib/cmake/weft)
write_basic_package_version_file(weft-config-version.cmake COMPATIBILITY AnyNewerVersion)
configure_file(weft.pc.in weft.pc @ONLY)
configure_file(modulefile.in modulefile @ONLY)

set(out "${CMAKE_CURRENT_BINARY_DIR}")
install(FILES "${out}/weft-config-version.cmake" DESTINATION lib/cmake/weft)
install(FILES "${out}/weft.pc" DESTINATION lib/pkgconfig)
install(FILES "${out}/modulefile" DESTINATION share/modulefiles/weft RENAME ${PROJECT_VERSION})
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME weft)
install(FILES "${PROJECT_SOURCE_DIR}/README.md" DESTINATION share/doc/weft)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/docs" DESTINATION share/doc/weft)

# The program writes its own pages.
if(NOT WEFT_SANITIZE AND (NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR))
  add_custom_command(OUTPUT man1/weft.1 COMMAND weft man man1 DEPENDS weft)
  add_custom_target(weft_man ALL DEPENDS man1/weft.1)
  install(DIRECTORY "${out}/man1" DESTINATION share/man)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The weft developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "A tracer for MPI programs")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "weft records MPI programs, explains slow and hung runs, and writes Paraver timelines.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_STRIP_FILES ON)
include(CPack)
