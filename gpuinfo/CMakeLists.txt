# Only the headers: the library is loaded at run time.
find_path(OPENCL_INCLUDE_DIR CL/cl_ext.h REQUIRED)

archtune_library(gpuinfo GLOB *.cpp PUBLIC archtune::probe)
target_include_directories(archtune_gpuinfo SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
