find_package(CLI11 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(archtune ${sources})
archtune_configure(archtune)
target_compile_definitions(archtune PRIVATE ARCHTUNE_VERSION="${PROJECT_VERSION}")
# Parsing arguments takes no time, and optimizing CLI11 in every file takes much.
target_compile_options(archtune PRIVATE $<$<NOT:$<CXX_COMPILER_ID:MSVC>>:-O0>)
target_link_libraries(archtune PRIVATE CLI11::CLI11)
target_link_libraries(archtune PRIVATE archtune::vkbackend)
target_link_libraries(archtune PRIVATE archtune::reports)
target_link_libraries(archtune PRIVATE archtune::tuner)
