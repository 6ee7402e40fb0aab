# Writes OUTPUT.gz, the man page, from the help that PROGRAM prints, so that the two cannot differ.
function(trellis_help result)
  execute_process(COMMAND ${PROGRAM} ${ARGN} OUTPUT_VARIABLE text OUTPUT_STRIP_TRAILING_WHITESPACE
                  COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\\" "\\e" text "${text}")
  string(REPLACE "-" "\\-" text "${text}")
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

trellis_help(version --version)
trellis_help(overview --help)
string(REGEX MATCHALL "\n  [a-z]+" names "${overview}")
set(commands "")
foreach(name IN LISTS names)
  string(STRIP "${name}" name)
  trellis_help(help ${name} --help)
  string(REGEX REPLACE "^Usage: ([^\n]*)\n\n([^\n]*)\n\nOptions:" ".SS \\1\n\\2." help "${help}")
  # An option is its name and what is not in lower case after it: `-o [ --output ] FILE (=a.h5)`.
  set(option "\\\\-[^ \n]*( [^ a-z\n][^ \n]*)*")
  string(REGEX REPLACE "\n  (${option}) *" "\n.TP\n.B \\1\n" help "${help}")
  string(REGEX REPLACE "\n +(['.])" "\n\\\\&\\1" help "${help}") # else troff would obey the line
  string(REGEX REPLACE " *\n[ \n]*" "\n" help "${help}")
  string(APPEND commands "${help}\n")
endforeach()
string(STRIP "${commands}" commands)
string(TIMESTAMP date "%Y-%m-%d" UTC)

configure_file(${CMAKE_CURRENT_LIST_DIR}/trellis.1.in ${OUTPUT} @ONLY)
file(ARCHIVE_CREATE OUTPUT ${OUTPUT}.gz PATHS ${OUTPUT} FORMAT raw COMPRESSION GZip)
