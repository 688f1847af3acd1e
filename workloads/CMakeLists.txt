archtune_library(workloads GLOB *.cpp reference/*.cpp PUBLIC archtune::vkbackend)
add_subdirectory(onnx)
