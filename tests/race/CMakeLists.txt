# Adam under other names, and a rule without `lr`, for checking the race itself.
foreach(name adam_copy adam_in_hundredths stepping)
  trellis_add_plugin(${name} ${name}.cpp)
  target_precompile_headers(${name} REUSE_FROM trellis_precompiled_${TRELLIS_CPU_LEVEL})
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
