# trellis_add_plugin, for the built-in plugins and for everyone else's.
include(CheckCXXSourceRuns)

if(NOT TRELLIS_CPU_LEVEL)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    set(level neon)
  else()
    check_cxx_source_runs("int main() { return !__builtin_cpu_supports(\"avx512bw\"); }"
                          TRELLIS_CPU_HAS_AVX512)
    if(TRELLIS_CPU_HAS_AVX512)
      set(level avx512)
    else()
      set(level avx2)
    endif()
  endif()
  set(TRELLIS_CPU_LEVEL ${level} CACHE STRING "avx512, avx2, fma128 or neon" FORCE)
endif()

function(trellis_target_cpu_level target level)
  set(flags_avx2 -mavx2 -mfma)
  set(flags_avx512 ${flags_avx2} -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl)
  set(flags_fma128 ${flags_avx2} -DTRELLIS_128_BIT_VECTORS)
  target_compile_options(${target} PRIVATE -O2 ${flags_${level}})
  if(CMAKE_CXX_COMPILER_ID MATCHES Clang) # which flattens only one level deep
    target_compile_options(${target} PRIVATE "SHELL:-mllvm -inline-threshold=1000")
  elseif(level STREQUAL avx512) # GCC 12 warns about the undefined vectors in its own intrinsics
    target_compile_options(${target} PRIVATE -Wno-uninitialized -Wno-maybe-uninitialized)
  endif()
  target_compile_definitions(${target} PRIVATE $<$<CONFIG:>:NDEBUG>)
  set_target_properties(${target} PROPERTIES
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON POSITION_INDEPENDENT_CODE ON)
endfunction()

function(trellis_target_fingerprint target level)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/fingerprints/${target}.cpp)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/Fingerprint.cmake)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} "-DSOURCES=${ARGN}" -DOUTPUT=${output} -DLEVEL=${level}
            "-DROOTS=$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>" -P ${script}
    DEPENDS ${ARGN} ${script}
    DEPFILE ${output}.d
    COMMENT "Fingerprinting ${target}"
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
  set_source_files_properties(${output} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
endfunction()

# trellis_add_plugin(NAME SOURCE... [CPU_LEVEL LEVEL]) builds NAME.so.
function(trellis_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 plugin "" CPU_LEVEL "")
  if(NOT plugin_CPU_LEVEL)
    set(plugin_CPU_LEVEL ${TRELLIS_CPU_LEVEL})
  endif()
  set(sources "")
  foreach(source IN LISTS plugin_UNPARSED_ARGUMENTS)
    cmake_path(ABSOLUTE_PATH source)
    list(APPEND sources "${source}")
  endforeach()
  add_library(${name} MODULE ${sources})
  set_target_properties(${name} PROPERTIES PREFIX "" DEFINE_SYMBOL "")
  target_link_libraries(${name} PRIVATE Trellis::sdk)
  # With one symbol exported, no library can pick up another's code for a different CPU level.
  target_link_options(${name} PRIVATE LINKER:--as-needed
                      "LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map")
  trellis_target_cpu_level(${name} ${plugin_CPU_LEVEL})
  trellis_target_fingerprint(${name} ${plugin_CPU_LEVEL} ${sources})
endfunction()
