foreach(version first edited)
  trellis_add_plugin(fickle_${version} ${version}.cpp)
  set_target_properties(fickle_${version} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test_plugins/${version})
endforeach()

add_library(no_locks MODULE no_locks.cpp)
set_target_properties(no_locks PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test_preload)
