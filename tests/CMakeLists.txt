find_package(GTest CONFIG REQUIRED)

# Each folder here is one test program, built from every .cpp file in it.
# archtune_test(NAME LIBRARIES libraries... [GPU]); GPU tests run once for each lavapipe version.
function(archtune_test name)
  cmake_parse_arguments(ARG "GPU" "" "LIBRARIES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_tests ${sources})
  archtune_configure(${name}_tests)
  # Test bodies are not worth the optimizer's time.
  target_compile_options(${name}_tests PRIVATE -O0)
  target_link_libraries(${name}_tests PRIVATE ${ARG_LIBRARIES} test_harness)
  add_test(NAME ${name} COMMAND ${name}_tests)
  if(ARG_GPU)
    target_link_libraries(${name}_tests PRIVATE test_gpu_harness)
    set_tests_properties(${name} PROPERTIES LABELS gpu)
  endif()
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder IN LISTS folders)
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
