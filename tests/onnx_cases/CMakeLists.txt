archtune_test(onnx_cases LIBRARIES archtune::onnx GPU)

# These compile some thousand shaders, so one driver has to do.
list(SUBLIST test_drivers 0 1 first_driver)
foreach(driver IN LISTS test_drivers)
  if(NOT driver STREQUAL first_driver)
    set_tests_properties(onnx_cases.${driver} PROPERTIES DISABLED TRUE)
  endif()
endforeach()
