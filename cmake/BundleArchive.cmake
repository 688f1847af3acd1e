# Run by CPack. A .deb depends on the distribution's libraries, but the archive must carry them.
if(CPACK_GENERATOR STREQUAL "TGZ")
  execute_process(COMMAND ${CMAKE_CURRENT_LIST_DIR}/../scripts/package.sh --stage ${CPACK_TEMPORARY_DIRECTORY}
                          ${CPACK_ARCHTUNE_BUILD_DIR} COMMAND_ERROR_IS_FATAL ANY)
endif()
