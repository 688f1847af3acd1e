archtune_test(formats LIBRARIES archtune::formats)
