add_library(test_opencl MODULE driver.cpp)
archtune_configure(test_opencl)
target_include_directories(test_opencl SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
