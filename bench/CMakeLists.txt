add_library(cpp_timers MODULE cpp_timers.cc)
target_link_libraries(cpp_timers PRIVATE tallymark_objects)

if(TALLYMARK_CUDA)
  # nvcc hands the host compiler generated code, which our warnings are not for.
  add_library(gpu_histogram MODULE gpu_histogram.cu)
  set_target_properties(gpu_histogram PROPERTIES COMPILE_OPTIONS "")
endif()
