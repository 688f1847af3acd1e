# Builds inside archtune's tree, or by itself against an installed archtune.
cmake_minimum_required(VERSION 3.22)
project(int4_linear CXX)

if(NOT TARGET archtune::archtune)
  find_package(archtune REQUIRED)
endif()
add_executable(int4_linear int4_linear.cpp)
target_link_libraries(int4_linear PRIVATE archtune::archtune)
