find_package(benchmark REQUIRED)

add_executable(trellis_bench kernels.cpp runs.cpp)
set_source_files_properties(runs.cpp PROPERTIES
  COMPILE_DEFINITIONS TRELLIS_GRIDS="${CMAKE_CURRENT_SOURCE_DIR}/grids")
trellis_target_cpu_level(trellis_bench ${TRELLIS_CPU_LEVEL})
target_link_libraries(trellis_bench PRIVATE trellis_engine trellis_kernels_${TRELLIS_CPU_LEVEL}
                      benchmark::benchmark_main)
