find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

# Only these are looked up in the newer prefix; it holds other libraries that must not be picked up.
find_package(SPIRV-Tools CONFIG REQUIRED HINTS ${ARCHTUNE_TOOLCHAIN})
find_package(SPIRV-Tools-opt CONFIG REQUIRED HINTS ${ARCHTUNE_TOOLCHAIN})
find_package(glslang CONFIG REQUIRED HINTS ${ARCHTUNE_TOOLCHAIN})
find_path(VULKAN_INCLUDE_DIR vulkan/vulkan_core.h HINTS ${ARCHTUNE_TOOLCHAIN}/include REQUIRED)
find_path(VOLK_SOURCE_DIR volk.c PATH_SUFFIXES include REQUIRED)

# That prefix also has a zlib, which serves as well as the system's. Naming the run-time path ourselves
# keeps CMake from warning that one may hide the other.
cmake_path(IS_PREFIX ARCHTUNE_TOOLCHAIN ${glslang_DIR} glslang_is_newer)
if(ARCHTUNE_TOOLCHAIN AND glslang_is_newer)
  list(APPEND CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES ${ARCHTUNE_TOOLCHAIN}/lib)
  list(APPEND CMAKE_BUILD_RPATH ${ARCHTUNE_TOOLCHAIN}/lib)
endif()
