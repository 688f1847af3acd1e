archtune_test(analysis LIBRARIES archtune::gpuinfo)
