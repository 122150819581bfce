# The compiled parts of `make bench`. Only the target `bench_programs`, or a program's own name,
# builds them.
include(../programs.cmake)
loopwatch_add_programs()
add_library(poll_floor MODULE node/poll_floor.cc)
loopwatch_configure_target(poll_floor)

get_directory_property(programs BUILDSYSTEM_TARGETS)
add_custom_target(bench_programs)
foreach(program ${programs})
  set_target_properties(${program} PROPERTIES EXCLUDE_FROM_ALL ON)
  add_dependencies(bench_programs ${program})
endforeach()
