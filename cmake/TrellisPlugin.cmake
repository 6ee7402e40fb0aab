# trellis_add_plugin, for the built-in plugins and for everyone else's.
cmake_policy(VERSION 3.25)
include(CheckCXXSourceRuns)
include(${CMAKE_CURRENT_LIST_DIR}/Linked.cmake)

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

# trellis_target_fingerprint(TARGET LEVEL [SOURCE...]) defines `trellis_fingerprint` in TARGET: a hash
# of the SOURCEs, or else of all the project's code that goes into it.
function(trellis_target_fingerprint target level)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/fingerprints/${target})
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/Fingerprint.cmake)
  set(inputs ${script} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/CompileCommands.cmake ${stem}.cmake)
  set(command ${CMAKE_COMMAND} -DMANIFEST=${stem}.cmake -DOUTPUT=${stem}.cpp -DLEVEL=${level})
  _trellis_describe_links_later(${CMAKE_CURRENT_SOURCE_DIR} ${target} ${stem}.cmake)
  if(ARGN)
    add_custom_command(OUTPUT ${stem}.cpp COMMAND ${command} "-DSOURCES=${ARGN}" -P ${script}
      DEPENDS ${ARGN} ${inputs} ${CMAKE_BINARY_DIR}/compile_commands.json DEPFILE ${stem}.cpp.d
      COMMENT "Fingerprinting ${target}" VERBATIM)
    target_sources(${target} PRIVATE ${stem}.cpp)
    set_source_files_properties(${stem}.cpp PROPERTIES
      SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
  else()
    # As a step of the link, it is taken anew whenever the code changes, and after all is generated.
    add_custom_command(TARGET ${target} PRE_LINK COMMAND ${command} -DOBJECT=${stem}.o -P ${script}
                       VERBATIM)
    target_link_options(${target} PRIVATE ${stem}.o)
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${inputs})
  endif()
endfunction()

# Gives a binary one RUNPATH, for the build tree and the install. To change it on installing, CMake
# would pad it with empty entries, which the loader takes for the working directory.
function(trellis_target_runpath target)
  set_target_properties(${target} PROPERTIES
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()

# trellis_add_plugin(NAME SOURCE... [CPU_LEVEL LEVEL]) builds NAME.so.
function(trellis_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 plugin "" CPU_LEVEL "")
  if(NOT plugin_CPU_LEVEL)
    set(plugin_CPU_LEVEL ${TRELLIS_CPU_LEVEL})
  endif()
  add_library(${name} MODULE ${plugin_UNPARSED_ARGUMENTS})
  set_target_properties(${name} PROPERTIES PREFIX "" DEFINE_SYMBOL "")
  target_link_libraries(${name} PRIVATE Trellis::sdk)
  if(NOT TARGET trellis_sdk) # a formula is compiled for many number types, and each repeats its error
    target_compile_options(${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fmax-errors=1>
                           $<$<CXX_COMPILER_ID:Clang>:-ferror-limit=1>)
  endif()
  # With one symbol exported, no library can pick up another's code for a different CPU level.
  target_link_options(${name} PRIVATE LINKER:--as-needed
                      "LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map")
  trellis_target_cpu_level(${name} ${plugin_CPU_LEVEL})
  trellis_target_fingerprint(${name} ${plugin_CPU_LEVEL})
  trellis_target_runpath(${name})
endfunction()
