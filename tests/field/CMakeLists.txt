trellis_add_plugin(noisy noisy.cpp)
target_precompile_headers(noisy REUSE_FROM trellis_precompiled_${TRELLIS_CPU_LEVEL})
set_target_properties(noisy PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
