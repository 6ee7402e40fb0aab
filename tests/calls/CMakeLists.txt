# A model that takes a list of calls, and layers for it; `gain` is built in two versions.
add_custom_target(calls_plugins)
function(add_calls_plugin target folder source)
  trellis_add_plugin(${target} ${source})
  target_compile_definitions(${target} PRIVATE ${ARGN})
  set_target_properties(${target} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test_plugins/${folder})
  add_dependencies(calls_plugins ${target})
endfunction()

add_calls_plugin(calls_chain calls chain.cpp)
add_calls_plugin(calls_two_lists calls_two_lists two_lists.cpp)
add_calls_plugin(calls_block calls layer.cpp LAYER=Block LAYER_NAME="block")
add_calls_plugin(calls_nest calls layer.cpp LAYER=Nest LAYER_NAME="nest")
add_calls_plugin(calls_gain calls_gain layer.cpp LAYER=Gain LAYER_NAME="gain")
add_calls_plugin(calls_edited_gain calls_edited_gain layer.cpp LAYER=Gain LAYER_NAME="gain" EDITED)

add_executable(test_calls calls_test.cpp)
target_compile_options(test_calls PRIVATE -O0)
target_compile_definitions(test_calls PRIVATE TEST_PLUGINS="${PROJECT_BINARY_DIR}/test_plugins")
target_link_libraries(test_calls PRIVATE trellis_engine GTest::gmock GTest::gtest_main)
add_dependencies(test_calls calls_plugins)
gtest_discover_tests(test_calls DISCOVERY_MODE PRE_TEST)
