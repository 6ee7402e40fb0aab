# `cpack` in the build folder makes a .deb and a tarball.
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_NAME trellis)
set(CPACK_PACKAGE_VENDOR "The Trellis authors")
set(CPACK_PACKAGE_CONTACT ${CPACK_PACKAGE_VENDOR})
string(CONCAT CPACK_PACKAGE_DESCRIPTION
    "One INI file describes a grid of experiments, one command trains it on every\n"
    "core, and one HDF5 file holds every run. Models, optimizers, datasets and\n"
    "activations are plugins; the SDK for writing more is included.")
set(CPACK_PACKAGE_FILE_NAME trellis-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# What a plugin from `trellis new` needs to build.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "cmake (>= 3.25), g++ (>= 4:12), make, libfmt-dev, libxsimd-dev")

include(CPack)
