archtune_library(reports GLOB *.cpp PUBLIC archtune::formats)
