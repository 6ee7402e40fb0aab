cmake_minimum_required(VERSION 3.25)
project(Trellis VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Fast, repeatable grids of small neural networks")

option(TRELLIS_BUILD_TESTS "Build the tests and the benchmarks" OFF)
option(TRELLIS_UNITY_BUILD "Compile a folder as few files: a faster cold build, slower rebuilds" OFF)
option(TRELLIS_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
add_compile_options($<$<CONFIG:>:-O2>) # inside a project that sets no build type
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${TRELLIS_WARNINGS_AS_ERRORS})
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-psabi>) # on Arm, notes about GCC before 10
# Only the fused multiply-adds that the source asks for: the bits must not depend on the compiler.
set(TRELLIS_MATHS_OPTIONS -ffp-contract=off -fno-math-errno)

# The build tree has the layout of an install, so the program finds its plugins the same way.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/trellis)

include(cmake/Dependencies.cmake)
include(cmake/Precompiled.cmake)
include(cmake/TrellisPlugin.cmake)

add_subdirectory(framework)
add_subdirectory(plugins)
include(cmake/Install.cmake)
if(TRELLIS_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
