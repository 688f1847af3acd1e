archtune_test(reports LIBRARIES archtune::reports CLI)
