archtune_test(corpus LIBRARIES archtune::archtune GPU)

if(ARCHTUNE_FUZZ)
  # glslang has no type information to check against.
  target_compile_options(archtune_vkbackend PRIVATE -fno-sanitize=vptr)

  add_executable(fuzzer libfuzzer/main.cpp readers.cpp)
  archtune_configure(fuzzer)
  target_link_libraries(fuzzer PRIVATE archtune::archtune -fsanitize=fuzzer)
endif()
