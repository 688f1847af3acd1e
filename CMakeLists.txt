cmake_minimum_required(VERSION 3.22)
project(archtune VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Measures a GPU and tunes Vulkan compute kernels for it")

option(ARCHTUNE_BUILD_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(ARCHTUNE_WARNINGS_AS_ERRORS "Fail the build on a warning" OFF)
set(ARCHTUNE_TOOLCHAIN "" CACHE PATH "A prefix with newer glslang and Vulkan headers than the system's")

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

# What must be generated before clang-tidy can read the sources.
add_custom_target(generated_sources)

set(library_folders support formats reports shaders vkbackend probe gpuinfo workloads tuner)
foreach(folder IN LISTS library_folders ITEMS cli)
  add_subdirectory(${folder})
endforeach()

# Goes with archtune.h.
get_property(libraries GLOBAL PROPERTY ARCHTUNE_LIBRARIES)
add_library(archtune_all INTERFACE)
add_library(archtune::archtune ALIAS archtune_all)
set_target_properties(archtune_all PROPERTIES EXPORT_NAME archtune)
target_link_libraries(archtune_all INTERFACE ${libraries})

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Install.cmake)
endif()

if(ARCHTUNE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
