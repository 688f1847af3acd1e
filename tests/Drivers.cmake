# One folder for each Vulkan driver that the tests can run on; harness/environment.h reads them.
set(test_drivers_dir ${CMAKE_CURRENT_BINARY_DIR}/drivers)
set(test_drivers "")

# The validation layer under `prefix`. Its manifest names no folder, so the system's copy would be loaded.
function(write_validation_layer name prefix)
  file(READ ${prefix}/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json manifest)
  set(library ${prefix}/lib/libVkLayer_khronos_validation.so)
  if(EXISTS ${library})
    string(JSON manifest SET "${manifest}" layer library_path "\"${library}\"")
  endif()
  file(WRITE ${test_drivers_dir}/${name}/layers/validation.json "${manifest}")

  string(JSON version GET "${manifest}" layer api_version)
  set(settings "report_flags = error,warn" "debug_action = VK_DBG_LAYER_ACTION_LOG_MSG")
  if(version VERSION_LESS 1.3.275)
    list(APPEND settings "enables = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT"
         "disables = VK_VALIDATION_FEATURE_DISABLE_SHADER_VALIDATION_CACHE_EXT")
  else()
    list(APPEND settings "validate_sync = true" "syncval_shader_accesses_heuristic = true"
         "check_shaders_caching = false")
  endif()
  list(TRANSFORM settings REPLACE "(.+)" "khronos_validation.\\1\n")
  file(WRITE ${test_drivers_dir}/${name}/vk_layer_settings.txt ${settings})
endfunction()

function(add_lavapipe name prefix)
  file(GLOB manifests ${prefix}/share/vulkan/icd.d/lvp_icd.json
       ${prefix}/share/vulkan/icd.d/lvp_icd.${CMAKE_HOST_SYSTEM_PROCESSOR}.json)
  if(manifests AND EXISTS ${prefix}/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json)
    list(GET manifests 0 manifest)
    configure_file(${manifest} ${test_drivers_dir}/${name}/driver.json COPYONLY)
    write_validation_layer(${name} ${prefix})
    write_validation_layer(machine ${prefix})
    set(test_drivers ${name} ${test_drivers} PARENT_SCOPE)
  endif()
endfunction()

add_lavapipe(distro /usr)
if(ARCHTUNE_TOOLCHAIN)
  add_lavapipe(toolchain ${ARCHTUNE_TOOLCHAIN})
endif()
if(NOT test_drivers)
  message(FATAL_ERROR "The tests need lavapipe and the validation layer. Run scripts/setup.sh, "
                      "or configure with -DARCHTUNE_BUILD_TESTS=OFF.")
endif()
