archtune_test(faults LIBRARIES archtune::vkbackend GPU CLI)
