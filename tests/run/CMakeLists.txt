add_subdirectory(${PROJECT_SOURCE_DIR}/examples/library example)
archtune_configure(int4_linear)

archtune_test(run LIBRARIES archtune::workloads GPU CLI)
add_dependencies(run_tests int4_linear)
