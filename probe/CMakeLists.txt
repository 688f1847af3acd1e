archtune_library(probe GLOB *.cpp PUBLIC archtune::vkbackend)
