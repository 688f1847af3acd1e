# The language level and warnings of every target of ours.
function(archtune_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  if(NOT MSVC)
    # Designated initializers leave fields at their defaults on purpose.
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
                           $<$<BOOL:${ARCHTUNE_WARNINGS_AS_ERRORS}>:-Werror>)
  endif()
    if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    # Clang 19 finds a deprecated call inside libstdc++ 12's stable_sort.
    target_compile_options(${target} PRIVATE -Wno-deprecated-declarations)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_UNITY_BUILD)
    # GCC takes the included sources for headers.
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC bug 105329: a false -Wrestrict on joining std::strings.
    target_compile_options(${target} PRIVATE -Wno-restrict)
  endif()
endfunction()

# archtune_library(NAME GLOB patterns... [PUBLIC libraries...] [PRIVATE libraries...])
function(archtune_library name)
  cmake_parse_arguments(ARG "" "" "GLOB;PUBLIC;PRIVATE" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${ARG_GLOB})
  add_library(archtune_${name} STATIC ${sources})
  add_library(archtune::${name} ALIAS archtune_${name})
  set_target_properties(archtune_${name} PROPERTIES EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON)
  set_property(GLOBAL APPEND PROPERTY ARCHTUNE_LIBRARIES archtune_${name})
  archtune_configure(archtune_${name})
  target_include_directories(archtune_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
                             $<INSTALL_INTERFACE:include/archtune>)
  target_link_libraries(archtune_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()
