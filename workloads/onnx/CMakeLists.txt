find_package(Protobuf REQUIRED)
find_package(ONNX CONFIG REQUIRED)

# Only the schema's classes, whose target has a namespace from ONNX 1.16 on.
set(schema $<IF:$<TARGET_EXISTS:ONNX::onnx_proto>,ONNX::onnx_proto,onnx_proto>)
archtune_library(onnx GLOB *.cpp PUBLIC archtune::vkbackend PRIVATE ${schema})
