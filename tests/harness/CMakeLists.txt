add_library(test_harness STATIC scratch.cpp)
archtune_configure(test_harness)
target_link_libraries(test_harness PUBLIC archtune::support GTest::gmock GTest::gmock_main)
target_compile_definitions(test_harness PRIVATE ARCHTUNE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
