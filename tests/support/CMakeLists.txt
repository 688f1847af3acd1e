archtune_test(support LIBRARIES archtune::support)
