# The install, which can be moved, and the CMake package of both it and the build tree.
include(CMakePackageConfigHelpers)

set(package lib/cmake/Trellis)
set(plugin_scripts cmake/TrellisPlugin.cmake cmake/Linked.cmake cmake/Fingerprint.cmake
                   cmake/CompileCommands.cmake cmake/plugin.map)
set_target_properties(trellis_sdk PROPERTIES EXPORT_NAME sdk)

# Trellis::runner holds the layers under the command line as one shared library, so that its users
# need none of their dependencies. The program links them statically, which starts faster.
set(layers records registry data grid engine store analysis report check runner)
list(TRANSFORM layers REPLACE ".+" "$<TARGET_OBJECTS:trellis_\\0>" OUTPUT_VARIABLE objects)
add_library(trellis_library SHARED ${objects})
add_library(Trellis::runner ALIAS trellis_library)
set_target_properties(trellis_library PROPERTIES
  EXPORT_NAME runner OUTPUT_NAME trellis_framework LINKER_LANGUAGE CXX)
target_include_directories(trellis_library INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/framework> $<INSTALL_INTERFACE:include/trellis/framework>)
find_library(HDF5_HL_SHARED hdf5_hl HINTS ${hdf5_LIBRARY_DIRS} REQUIRED)
target_link_libraries(trellis_library PUBLIC trellis_sdk PRIVATE ${HDF5_HL_SHARED} PkgConfig::hdf5
  PkgConfig::deflate PkgConfig::xxhash TBB::tbb ${CMAKE_DL_LIBS})
target_link_options(trellis_library PRIVATE LINKER:-Bsymbolic-functions)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/share ${PROJECT_BINARY_DIR}/share/trellis SYMBOLIC)
foreach(script IN LISTS plugin_scripts)
  cmake_path(GET script FILENAME name)
  configure_file(${script} ${package}/${name} COPYONLY)
endforeach()
configure_file(cmake/TrellisConfig.cmake.in ${package}/TrellisConfig.cmake @ONLY)
write_basic_package_version_file(${package}/TrellisConfigVersion.cmake
                                 COMPATIBILITY SameMinorVersion)
export(TARGETS trellis trellis_sdk trellis_library NAMESPACE Trellis::
       FILE ${package}/TrellisTargets.cmake)

# Installs a binary where it lies in the build tree, and has it find the SDK from there.
function(trellis_install_binary target folder)
  file(RELATIVE_PATH to_sdk ${folder} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  file(RELATIVE_PATH destination ${PROJECT_BINARY_DIR} ${folder})
  set_property(TARGET ${target} PROPERTY INSTALL_RPATH "$ORIGIN/${to_sdk}")
  trellis_target_runpath(${target})
  install(TARGETS ${target} ${ARGN} DESTINATION ${destination})
endfunction()

trellis_install_binary(trellis ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} EXPORT TrellisTargets)
trellis_install_binary(trellis_sdk ${CMAKE_LIBRARY_OUTPUT_DIRECTORY} EXPORT TrellisTargets)
trellis_install_binary(trellis_library ${CMAKE_LIBRARY_OUTPUT_DIRECTORY} EXPORT TrellisTargets)
trellis_install_binary(trellis_exporter ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
# For the .deb in a chroot: without /proc, the loader cannot expand a program's $ORIGIN.
set_property(TARGET trellis APPEND PROPERTY INSTALL_RPATH /usr/lib/trellis)
get_target_property(plugins trellis_plugins MANUALLY_ADDED_DEPENDENCIES)
foreach(plugin IN LISTS plugins)
  get_target_property(folder ${plugin} LIBRARY_OUTPUT_DIRECTORY)
  trellis_install_binary(${plugin} ${folder})
endforeach()

install(EXPORT TrellisTargets NAMESPACE Trellis:: DESTINATION ${package})
install(FILES ${plugin_scripts} ${PROJECT_BINARY_DIR}/${package}/TrellisConfig.cmake
              ${PROJECT_BINARY_DIR}/${package}/TrellisConfigVersion.cmake DESTINATION ${package})
install(DIRECTORY framework/include/ DESTINATION include)
list(TRANSFORM layers PREPEND framework/)
install(DIRECTORY ${layers} framework/sdk framework/text DESTINATION include/trellis/framework
        FILES_MATCHING PATTERN *.hpp PATTERN page EXCLUDE)
# Only for the Python package, whose users may have neither.
get_target_property(fmt_headers fmt::fmt INTERFACE_INCLUDE_DIRECTORIES)
install(DIRECTORY ${fmt_headers}/fmt ${XSIMD_INCLUDE_DIR}/xsimd DESTINATION include/bundled
        COMPONENT bundled_headers EXCLUDE_FROM_ALL)
install(DIRECTORY share/ experiments DESTINATION share/trellis)
install(DIRECTORY docs DESTINATION share/doc/trellis)
install(FILES README.md CHANGELOG.md CITATION.cff DESTINATION share/doc/trellis OPTIONAL)
install(FILES LICENSE DESTINATION share/doc/trellis RENAME copyright)
install(FILES packaging/completion.bash DESTINATION share/bash-completion/completions RENAME trellis)

set(manual ${PROJECT_BINARY_DIR}/trellis.1)
install(CODE "set(PROGRAM [[$<TARGET_FILE:trellis>]])
              set(OUTPUT [[${manual}]])
              include([[${PROJECT_SOURCE_DIR}/packaging/Manual.cmake]])")
install(FILES ${manual}.gz DESTINATION share/man/man1)

if(PROJECT_IS_TOP_LEVEL)
  include(packaging/Packages.cmake)
endif()
