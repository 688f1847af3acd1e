# `cmake --install` and CPack. The runtime component is the program; the other is for building against it.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Libraries from outside the system's folders, such as the newer glslang, go along with the program.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CMAKE_CROSSCOMPILING)
  # Left to itself, CMake pads the built program's path with empty entries, which mean the current folder.
  set(beside $ORIGIN/../lib/archtune)
  set_target_properties(archtune PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON
                        INSTALL_RPATH "${beside};${CMAKE_BUILD_RPATH}")
  install(TARGETS archtune RUNTIME_DEPENDENCY_SET libraries COMPONENT runtime)
  install(CODE "file(RPATH_SET FILE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_BINDIR}/archtune\"
                     NEW_RPATH ${beside})" COMPONENT runtime)

  install(RUNTIME_DEPENDENCY_SET libraries DESTINATION lib/archtune COMPONENT runtime
          PRE_EXCLUDE_REGEXES "^lib(stdc\\+\\+|gcc_s|z)\\.so" POST_EXCLUDE_REGEXES "^(/usr)?/lib")
else()
  install(TARGETS archtune COMPONENT runtime)
endif()

set(data ${CMAKE_INSTALL_DATADIR})
install(DIRECTORY docs/schemas DESTINATION ${data}/archtune COMPONENT runtime)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright COMPONENT runtime)
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT runtime PATTERN schemas EXCLUDE)
install(FILES cli/completions/archtune.bash DESTINATION ${data}/bash-completion/completions RENAME archtune COMPONENT runtime)
install(FILES cli/completions/archtune.zsh DESTINATION ${data}/zsh/vendor-completions RENAME _archtune COMPONENT runtime)
install(FILES cli/completions/archtune.fish DESTINATION ${data}/fish/vendor_completions.d COMPONENT runtime)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME development)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/archtune)
install(TARGETS archtune_all ${libraries} EXPORT archtune)
install(EXPORT archtune NAMESPACE archtune:: FILE archtuneTargets.cmake DESTINATION ${package_dir})
install(FILES archtune.h DESTINATION include/archtune)
install(DIRECTORY ${library_folders} DESTINATION include/archtune FILES_MATCHING PATTERN *.h)
configure_file(cmake/archtuneConfig.cmake.in archtuneConfig.cmake @ONLY)
write_basic_package_version_file(archtuneConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/archtuneConfig.cmake ${PROJECT_BINARY_DIR}/archtuneConfigVersion.cmake
        DESTINATION ${package_dir})

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} archtune runtime /)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME archtune-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The archtune project")
set(CPACK_PACKAGE_DESCRIPTION "Probes a GPU with Vulkan microbenchmarks, then picks kernels from its profile.")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/BundleArchive.cmake)
set(CPACK_ARCHTUNE_BUILD_DIR ${PROJECT_BINARY_DIR})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libvulkan1)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "mesa-vulkan-drivers | vulkan-icd, ocl-icd-libopencl1")
include(CPack)
