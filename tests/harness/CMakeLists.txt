add_library(test_harness STATIC scratch.cpp environment.cpp child.cpp)
archtune_configure(test_harness)
target_compile_options(test_harness PRIVATE -O0)
target_link_libraries(test_harness PUBLIC archtune::support GTest::gmock GTest::gmock_main)
list(GET test_drivers 0 default_driver)
target_compile_definitions(test_harness PRIVATE
  ARCHTUNE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" ARCHTUNE_BINARY_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
  ARCHTUNE_TEST_DRIVERS_DIR="${test_drivers_dir}" ARCHTUNE_DEFAULT_TEST_DRIVER="${default_driver}"
  ARCHTUNE_EMULATOR="${CMAKE_CROSSCOMPILING_EMULATOR}")

# An object library, so that it is linked even into a program that calls nothing in it.
add_library(test_gpu_harness OBJECT gpu.cpp)
archtune_configure(test_gpu_harness)
target_compile_options(test_gpu_harness PRIVATE -O0)
target_link_libraries(test_gpu_harness PUBLIC test_harness test_layer_settings archtune::vkbackend)
