archtune_test(tuner LIBRARIES archtune::tuner archtune::workloads GPU CLI)
