# cmake -DFRAMEWORK=FOLDER -P FolderOrder.cmake fails if a folder includes one that it may not use.
cmake_policy(VERSION 3.25)

set(order include sdk text graph kernels records exporter registry data grid engine store analysis
          report check runner cli)
# Reading results needs no plugin and runs no model.
set(readers store analysis report)
set(trainers graph kernels exporter registry data grid engine)

file(GLOB_RECURSE files RELATIVE ${FRAMEWORK} ${FRAMEWORK}/*.cpp ${FRAMEWORK}/*.hpp)
foreach(file IN LISTS files)
  string(REGEX MATCH "^[^/]+" folder ${file})
  list(FIND order ${folder} place)
  if(place EQUAL -1)
    message(FATAL_ERROR "framework/${folder} has no place in ${CMAKE_CURRENT_LIST_FILE}")
  endif()
  math(EXPR next "${place} + 1")
  list(SUBLIST order 0 ${next} allowed)
  if(folder IN_LIST readers)
    list(REMOVE_ITEM allowed ${trainers})
  endif()
  file(STRINGS ${FRAMEWORK}/${file} includes REGEX "^ *# *include")
  foreach(line IN LISTS includes)
    if(line MATCHES "[\"<][./]*([a-z]+)/([^\">]+)" AND CMAKE_MATCH_1 IN_LIST order
       AND NOT CMAKE_MATCH_1 IN_LIST allowed)
      message(SEND_ERROR "framework/${file} may not include ${CMAKE_MATCH_1}/${CMAKE_MATCH_2}")
    endif()
  endforeach()
endforeach()
