trellis_precompiled(trellis_precompiled)
set(CMAKE_UNITY_BUILD ${TRELLIS_UNITY_BUILD})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)
if(TRELLIS_UNITY_BUILD) # GCC would take the joined files for headers
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endif()

# The SDK's compiled half: the program and every plugin link it.
file(GLOB sources CONFIGURE_DEPENDS graph/*.cpp sdk/*.cpp text/*.cpp)
add_library(trellis_sdk SHARED ${sources})
add_library(Trellis::sdk ALIAS trellis_sdk)
target_include_directories(trellis_sdk
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(trellis_sdk SYSTEM
  PUBLIC $<BUILD_INTERFACE:${XSIMD_INCLUDE_DIR}> PRIVATE ${RANDOM123_INCLUDE_DIR})
target_compile_features(trellis_sdk PUBLIC cxx_std_20)
target_compile_options(trellis_sdk PUBLIC ${TRELLIS_MATHS_OPTIONS} PRIVATE -fno-semantic-interposition)
target_precompile_headers(trellis_sdk REUSE_FROM trellis_precompiled)
target_link_libraries(trellis_sdk PUBLIC fmt::fmt
  PRIVATE Boost::headers PkgConfig::muparser PkgConfig::utf8proc ZLIB::ZLIB
          $<$<BOOL:${ICONV_LIBRARY}>:${ICONV_LIBRARY}>)
# What calls `with_wide_vectors`. Clang flattens only one level deep.
set(wide_loops -ftree-vectorize -fno-trapping-math
               $<$<CXX_COMPILER_ID:Clang>:-mllvm$<SEMICOLON>-inline-threshold=1000>)
set_source_files_properties(sdk/large_arrays.cpp sdk/portable_maths.cpp sdk/random.cpp
  registry/linked_hdf5.cpp PROPERTIES
  COMPILE_OPTIONS "${wide_loops}" SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)

# A folder that includes a later one fails the build.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.hpp)
set(order ${PROJECT_SOURCE_DIR}/cmake/FolderOrder.cmake)
add_custom_command(OUTPUT folder_order DEPENDS ${order} ${sources} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DFRAMEWORK=${CMAKE_CURRENT_SOURCE_DIR} -P ${order}
  COMMAND ${CMAKE_COMMAND} -E touch folder_order)
add_custom_target(trellis_folder_order DEPENDS folder_order)
add_dependencies(trellis_sdk trellis_folder_order)

# trellis_layer(FOLDER LIBRARY...) builds a folder, which uses these libraries.
function(trellis_layer folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.hpp)
  add_library(trellis_${folder} STATIC ${sources})
  set_target_properties(trellis_${folder} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(trellis_${folder} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(trellis_${folder} PUBLIC ${ARGN})
  target_precompile_headers(trellis_${folder} REUSE_FROM trellis_precompiled)
endfunction()

trellis_layer(records trellis_sdk PkgConfig::xxhash)

# A library that only an export loads, so that no other command waits for Protocol Buffers to start.
file(GLOB sources CONFIGURE_DEPENDS exporter/*.cpp)
add_library(trellis_exporter MODULE ${sources})
set_target_properties(trellis_exporter PROPERTIES DEFINE_SYMBOL "" CXX_VISIBILITY_PRESET hidden)
target_include_directories(trellis_exporter PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(trellis_exporter PRIVATE trellis_sdk onnx_proto nlohmann_json::nlohmann_json)
target_compile_definitions(trellis_exporter PRIVATE TRELLIS_VERSION="${PROJECT_VERSION}")
target_precompile_headers(trellis_exporter REUSE_FROM trellis_precompiled)

trellis_layer(registry trellis_sdk Boost::headers HDF5::HDF5 ${CMAKE_DL_LIBS})
target_link_options(trellis_registry INTERFACE LINKER:--as-needed)
target_compile_definitions(trellis_registry PRIVATE BOOST_DLL_USE_STD_FS)

trellis_layer(data trellis_records PkgConfig::xxhash)
target_compile_options(trellis_data PRIVATE -ftree-vectorize) # for fitting and scaling columns
if(NOT TRELLIS_CPU_LEVEL STREQUAL neon) # a dataset is hashed only once its plugin has proved to run
  set_source_files_properties(data/byte_hash.cpp PROPERTIES
    COMPILE_OPTIONS -mavx2 SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
endif()

trellis_layer(grid trellis_records trellis_registry trellis_data TBB::tbb)

trellis_layer(engine trellis_grid)
file(GLOB numerical_sources CONFIGURE_DEPENDS engine/*.cpp data/*.cpp graph/*.cpp kernels/*.cpp sdk/*.cpp)
list(FILTER numerical_sources EXCLUDE REGEX "_figures.cpp$") # drawing makes no run stale
trellis_target_fingerprint(trellis_engine portable ${numerical_sources})

trellis_layer(store trellis_records ${HDF5_HL_LIBRARIES} HDF5::HDF5 PkgConfig::deflate)
target_compile_options(trellis_store PRIVATE -ftree-vectorize) # for narrowing to float32
target_link_options(trellis_store INTERFACE LINKER:--as-needed)

trellis_layer(analysis trellis_store nlohmann_json::nlohmann_json)

trellis_layer(report trellis_analysis)
find_file(TRELLIS_CHART_JS NAMES chart.umd.js chart.min.js PATHS /usr/share/javascript/chart.js
  DOC "Chart.js 3.9 or 4 as one script, which reports embed" REQUIRED)
file(GLOB page CONFIGURE_DEPENDS report/page/*)
set(embed ${CMAKE_CURRENT_SOURCE_DIR}/report/embed_page.cmake)
add_custom_command(OUTPUT report_page.cpp DEPENDS ${embed} ${page} ${TRELLIS_CHART_JS} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DCHART_JS=${TRELLIS_CHART_JS} -DOUTPUT=report_page.cpp -P ${embed})
set_source_files_properties(report_page.cpp PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)
target_sources(trellis_report PRIVATE report_page.cpp)

trellis_layer(check trellis_engine)

trellis_layer(runner trellis_report trellis_check)
add_dependencies(trellis_runner trellis_exporter)
set(commit ${CMAKE_CURRENT_BINARY_DIR}/commit.cpp)
add_custom_target(trellis_commit BYPRODUCTS ${commit} VERBATIM COMMAND ${CMAKE_COMMAND}
  -DSOURCE=${PROJECT_SOURCE_DIR} -DOUTPUT=${commit} -P ${PROJECT_SOURCE_DIR}/cmake/Commit.cmake)
target_sources(trellis_runner PRIVATE ${commit})
set_source_files_properties(${commit} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(trellis_runner PUBLIC TRELLIS_VERSION="${PROJECT_VERSION}"
  PRIVATE TRELLIS_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(trellis ${sources})
add_executable(Trellis::trellis ALIAS trellis)
target_link_libraries(trellis PRIVATE trellis_runner Boost::program_options)
target_precompile_headers(trellis REUSE_FROM trellis_precompiled)
# As the precompiled header is compiled; CMake would give a program -fPIE.
set_target_properties(trellis PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_compile_options(trellis PRIVATE -fPIC)
