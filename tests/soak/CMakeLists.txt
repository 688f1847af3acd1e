archtune_test(soak LIBRARIES archtune::vkbackend GPU CLI MANUAL)
