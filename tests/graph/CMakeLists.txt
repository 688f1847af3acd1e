archtune_test(graph LIBRARIES archtune::workloads GPU)
