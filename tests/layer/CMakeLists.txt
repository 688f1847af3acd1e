add_library(test_layer_settings STATIC settings.cpp)
add_library(test_layer MODULE layer.cpp hardware.cpp memory.cpp clock.cpp faults.cpp spirv.cpp)
foreach(target test_layer_settings test_layer)
  archtune_configure(${target})
  target_compile_options(${target} PRIVATE -O0)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
endforeach()
target_link_libraries(test_layer_settings PRIVATE nlohmann_json::nlohmann_json)
target_link_libraries(test_layer PRIVATE test_layer_settings Threads::Threads)
# Its state outlives each instance.
target_link_options(test_layer PRIVATE LINKER:-z,nodelete)
set_target_properties(test_layer PROPERTIES UNITY_BUILD ON)

file(GENERATE OUTPUT ${test_drivers_dir}/test-layer/layer.json CONTENT [[{
  "file_format_version": "1.2.0",
  "layer": {
    "name": "VK_LAYER_ARCHTUNE_test",
    "type": "GLOBAL",
    "library_path": "$<TARGET_FILE:test_layer>",
    "api_version": "1.4.0",
    "implementation_version": "1",
    "description": "Lowers limits, hides features and injects faults",
    "functions": {"vkNegotiateLoaderLayerInterfaceVersion": "archtune_negotiate"}
  }
}]])
