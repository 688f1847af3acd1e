# Built only where an installed ggml with its Vulkan backend is found: configure with -Dggml_ROOT=PREFIX.
find_package(ggml CONFIG QUIET)
if(TARGET ggml::ggml-vulkan)
  add_executable(ggml_bench ggml_bench.cpp)
  archtune_configure(ggml_bench)
  target_link_libraries(ggml_bench PRIVATE archtune::workloads ggml::ggml-vulkan)
endif()

add_executable(tuner_quality tuner_quality.cpp)
archtune_configure(tuner_quality)
target_link_libraries(tuner_quality PRIVATE archtune::tuner archtune::workloads)

add_executable(graph_overhead graph_overhead.cpp)
archtune_configure(graph_overhead)
target_link_libraries(graph_overhead PRIVATE archtune::vkbackend)
