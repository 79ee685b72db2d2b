add_library(cpp_timers MODULE cpp_timers.cc)
target_link_libraries(cpp_timers PRIVATE tallymark_objects)
