# volk's entry points are globals named like Vulkan's own, which would clash with an app that links the
# loader or its own volk. This header gives ours a prefix.
file(READ ${VOLK_SOURCE_DIR}/volk.h volk_header)
string(REGEX MATCHALL "PFN_vk[A-Za-z0-9]+| volk[A-Za-z0-9]+\\(" volk_names "${volk_header}")
list(REMOVE_DUPLICATES volk_names)
list(TRANSFORM volk_names REPLACE "^(PFN_| )([A-Za-z0-9]+).*" "#define \\2 archtune_\\2\n")
string(JOIN "" volk_names ${volk_names})
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(CONFIGURE OUTPUT ${generated}/volk_prefix.h CONTENT "${volk_names}")
file(CONFIGURE OUTPUT ${generated}/prefixed_volk.c CONTENT "#include <volk_prefix.h>\n#include <volk.c>\n")

archtune_library(vkbackend GLOB device/*.cpp graph/*.cpp ops/*.cpp ops/product/*.cpp
  PUBLIC archtune::formats
  PRIVATE archtune::shaders glslang::glslang glslang::SPIRV glslang::glslang-default-resource-limits
          SPIRV-Tools-opt ${CMAKE_DL_LIBS})
target_sources(archtune_vkbackend PRIVATE ${generated}/prefixed_volk.c)
target_compile_definitions(archtune_vkbackend PRIVATE VK_NO_PROTOTYPES)
target_include_directories(archtune_vkbackend SYSTEM PUBLIC $<BUILD_INTERFACE:${VULKAN_INCLUDE_DIR}>
                           PRIVATE ${generated} ${VOLK_SOURCE_DIR})
