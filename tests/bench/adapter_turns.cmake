include(${PROJECT_SOURCE_DIR}/tests/loop_libraries.cmake)
loopwatch_link_loop_libraries(${name})
