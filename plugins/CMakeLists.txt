# Every FOLDER/NAME.cpp is a plugin: the target KIND_NAME, and lib/trellis/plugins/LEVEL/KIND/NAME.so.
set(TRELLIS_EXTRA_CPU_LEVELS "" CACHE STRING "More CPU levels to build the plugins for")

# The few plugins that need more than the SDK.
set(libraries_dataset_bitmaps PkgConfig::magick)
set(libraries_dataset_idx PkgConfig::deflate)
set(options_dataset -ftree-vectorize) # their loops are plain C++

# Fingerprints leave framework/text out, since what it reads enters a run's id as values and data.
# The meaning of an activation's or a schedule's formula does not, so theirs hold the parser.
set(parser ${PROJECT_SOURCE_DIR}/framework/text/expression.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${parser})
file(SHA256 ${parser} parser_hash)
set(definitions_activation_formula TRELLIS_PARSER_HASH=${parser_hash})
set(definitions_schedule_formula TRELLIS_PARSER_HASH=${parser_hash})

set(folders activations datasets initialisers layers losses models optimizers schedules
            transforms monitors metrics)
set(kinds activation dataset initialiser layer loss model optimizer schedule transform monitor metric)
set(levels ${TRELLIS_CPU_LEVEL} ${TRELLIS_EXTRA_CPU_LEVELS})
list(REMOVE_DUPLICATES levels)

add_custom_target(trellis_plugins)

# What all plugins share. They do not link it: the program loads the one of its CPU level first.
function(trellis_add_kernels level)
  set(target trellis_kernels_${level})
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/framework/kernels/*.cpp)
  add_library(${target} SHARED ${sources})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/framework)
  target_link_libraries(${target} PRIVATE trellis_sdk)
  target_link_options(${target} PRIVATE LINKER:-Bsymbolic-functions)
  trellis_target_cpu_level(${target} ${level})
  target_precompile_headers(${target} REUSE_FROM trellis_precompiled_${level})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME trellis_kernels DEFINE_SYMBOL ""
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/trellis/plugins/${level})
  add_dependencies(trellis_plugins ${target})
endfunction()

foreach(level IN LISTS levels)
  trellis_precompiled(trellis_precompiled_${level} <trellis/simd/xsimd.hpp>)
  target_link_libraries(trellis_precompiled_${level} PRIVATE trellis_sdk)
  trellis_target_cpu_level(trellis_precompiled_${level} ${level})
  trellis_add_kernels(${level})
  foreach(folder kind IN ZIP_LISTS folders kinds)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    foreach(source IN LISTS sources)
      cmake_path(GET source STEM name)
      set(target ${kind}_${name})
      if(NOT level STREQUAL TRELLIS_CPU_LEVEL)
        string(APPEND target _${level})
      endif()
      trellis_add_plugin(${target} ${source} CPU_LEVEL ${level})
      target_precompile_headers(${target} REUSE_FROM trellis_precompiled_${level})
      target_link_libraries(${target} PRIVATE ${libraries_${kind}_${name}})
      target_compile_definitions(${target} PRIVATE ${definitions_${kind}_${name}})
      target_compile_options(${target} PRIVATE ${options_${kind}})
      set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name}
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/trellis/plugins/${level}/${kind})
      add_dependencies(trellis_plugins ${target})
    endforeach()
  endforeach()
endforeach()
