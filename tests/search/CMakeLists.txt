archtune_test(search LIBRARIES archtune::tuner CLI)
