archtune_test(product LIBRARIES archtune::vkbackend GPU)
