file(GLOB_RECURSE shader_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.comp *.glsl)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_shaders.inc)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} "-DFILES=${shader_files}" -DOUTPUT=${embedded} -P ${PROJECT_SOURCE_DIR}/cmake/EmbedText.cmake
  DEPENDS ${shader_files} ${PROJECT_SOURCE_DIR}/cmake/EmbedText.cmake
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  VERBATIM)

archtune_library(shaders GLOB *.cpp PUBLIC archtune::support)
add_custom_target(embedded_shaders DEPENDS ${embedded})
add_dependencies(archtune_shaders embedded_shaders)
add_dependencies(generated_sources embedded_shaders)
target_include_directories(archtune_shaders PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
