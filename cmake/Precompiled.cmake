# Parsing library headers is most of a small file's compile time, so targets share precompiled ones.

# trellis_precompiled(TARGET HEADER...) makes a target for `target_precompile_headers(REUSE_FROM)`.
function(trellis_precompiled target)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "")
  add_library(${target} OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
  target_link_libraries(${target} PRIVATE fmt::fmt)
  target_compile_options(${target} PRIVATE ${TRELLIS_MATHS_OPTIONS})
  target_precompile_headers(${target} PRIVATE
    <algorithm> <array> <cmath> <filesystem> <fstream> <functional> <map> <memory> <mutex>
    <numeric> <optional> <set> <span> <sstream> <string> <unordered_map> <vector> <fmt/format.h>
    ${ARGN})
endfunction()
