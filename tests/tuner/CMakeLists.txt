archtune_test(tuner LIBRARIES archtune::tuner GPU CLI)
