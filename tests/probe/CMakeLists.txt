archtune_test(probe LIBRARIES archtune::gpuinfo GPU CLI)
add_dependencies(probe_tests test_opencl)
target_compile_definitions(probe_tests PRIVATE STAND_IN_OPENCL="$<TARGET_FILE:test_opencl>")
