find_package(GTest CONFIG REQUIRED)
include(Drivers.cmake)

# Each folder here is one test program, built from every .cpp file in it.
# archtune_test(NAME LIBRARIES libraries... [GPU] [CLI] [MANUAL])
# GPU tests run once for each lavapipe version. CLI tests run the archtune binary.
# MANUAL ones take too long for ctest; a script in scripts/checks runs them.

function(archtune_test name)
  cmake_parse_arguments(ARG "GPU;CLI;MANUAL" "" "LIBRARIES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_tests ${sources})
  archtune_configure(${name}_tests)
  # Test bodies are not worth the optimizer's time.
  target_compile_options(${name}_tests PRIVATE -O0)
  target_link_libraries(${name}_tests PRIVATE ${ARG_LIBRARIES} test_harness)
  if(ARG_CLI)
    add_dependencies(${name}_tests archtune)
  endif()
  if(ARG_GPU)
    target_link_libraries(${name}_tests PRIVATE test_gpu_harness)
    add_dependencies(${name}_tests test_layer)
  endif()
  if(ARG_MANUAL)
    return()
  elseif(ARG_GPU)
    set(labels gpu)
    foreach(driver IN LISTS test_drivers)
      add_test(NAME ${name}.${driver} COMMAND ${name}_tests)
      # Drivers keep memory until exit, and a lost device is never freed.
      set_tests_properties(${name}.${driver} PROPERTIES LABELS "${labels}"
                           ENVIRONMENT "ARCHTUNE_TEST_DRIVER=${driver};ASAN_OPTIONS=detect_leaks=0")
      list(APPEND labels second-driver)
    endforeach()
  else()
    add_test(NAME ${name} COMMAND ${name}_tests)
  endif()
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder IN LISTS folders)
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
