# Writes OUTPUT, a C++ file that defines `trellis_commit` as the commit checked out in SOURCE.
# It is left alone while that stays the same, so that nothing is linked again.
set(commit "")
if(EXISTS "${SOURCE}/.git")
  execute_process(COMMAND git rev-parse HEAD WORKING_DIRECTORY "${SOURCE}"
                  OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(commit STREQUAL "")
  set(commit unknown)
endif()
file(CONFIGURE OUTPUT "${OUTPUT}" CONTENT "extern \"C\" const char trellis_commit[] = \"${commit}\";\n")
