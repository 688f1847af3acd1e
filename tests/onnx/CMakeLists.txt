# The tests write their models in ONNX's text syntax, which its main library parses.
find_package(Protobuf REQUIRED)
find_package(ONNX CONFIG REQUIRED)
archtune_test(onnx LIBRARIES archtune::onnx $<IF:$<TARGET_EXISTS:ONNX::onnx>,ONNX::onnx,onnx> GPU CLI)
