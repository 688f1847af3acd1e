archtune_test(corpus LIBRARIES archtune::archtune GPU)

if(ARCHTUNE_FUZZ)
  add_executable(fuzzer libfuzzer/main.cpp readers.cpp)
  archtune_configure(fuzzer)
  target_link_libraries(fuzzer PRIVATE archtune::archtune -fsanitize=fuzzer)
endif()
