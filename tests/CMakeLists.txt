find_package(GTest REQUIRED)
include(GoogleTest)

# tests/FOLDER/*.cpp is the program test_FOLDER, linked to the layer that it tests.
foreach(folder sdk registry data grid engine store analysis)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(sources)
    add_executable(test_${folder} ${sources})
    target_include_directories(test_${folder} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
    target_compile_definitions(test_${folder} PRIVATE TRELLIS_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    target_compile_options(test_${folder} PRIVATE -O0)
    target_link_libraries(test_${folder} PRIVATE
      trellis_${folder} trellis_registry GTest::gmock GTest::gtest_main)
    gtest_discover_tests(test_${folder} DISCOVERY_MODE PRE_TEST)
  endif()
endforeach()
trellis_target_cpu_level(test_sdk ${TRELLIS_CPU_LEVEL})
target_link_libraries(test_sdk PRIVATE trellis_kernels_${TRELLIS_CPU_LEVEL})

# Prints the data that runs get, for the tests in data/.
add_executable(show_data data/show/show_data.cpp)
target_link_libraries(show_data PRIVATE trellis_grid)
add_subdirectory(field)
add_subdirectory(store/plugins)
# Plugins with known faults, for the tests of `trellis check` and of the loader.
add_custom_target(test_plugins)
file(GLOB sources CONFIGURE_DEPENDS plugins/faulty/*.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  trellis_add_plugin(${name} ${source})
  target_precompile_headers(${name} REUSE_FROM trellis_precompiled_${TRELLIS_CPU_LEVEL})
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/faulty)
  add_dependencies(test_plugins ${name})
endforeach()
