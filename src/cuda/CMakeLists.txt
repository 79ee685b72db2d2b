set(sources
  bincount/bincount.cu
  bincount/tally.cu
  elementwise/elementwise.cu
  operators.cc
  pool.cc
  queue.cc
  reduce/plan.cu
  reduce/reduce.cu
  scopes.cc
  unique/cccl.cu
  unique/lookup.cu
  unique/runs.cu
  unique/survey.cu
  unique/unique.cu
)
# The tests compile them again, for the host.
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ OUTPUT_VARIABLE paths)
set(TALLYMARK_CUDA_SOURCES ${paths} PARENT_SCOPE)

if(NOT TALLYMARK_CUDA)
  return()
endif()

# nvcc hands the host compiler generated code, which our warnings are not for.
get_directory_property(warnings COMPILE_OPTIONS)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")

add_library(tallymark_cuda OBJECT ${sources})
target_include_directories(tallymark_cuda PUBLIC
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src
)
target_link_libraries(tallymark_cuda PUBLIC CUDA::cudart_static)
set_target_properties(tallymark_cuda PROPERTIES CUDA_VISIBILITY_PRESET hidden)
target_compile_definitions(tallymark_cuda PRIVATE
  "$<$<COMPILE_LANGUAGE:CUDA>:TALLYMARK_INLINE=__host__ __device__ inline>" CCCL_DISABLE_NVTX
)
target_compile_options(tallymark_cuda PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:${warnings}>"
  # CMake 3.25.1, which is Debian 12's, ignores CUDA_STANDARD 20.
  $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>
  # Kernels call constexpr functions, such as those of std::array.
  $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>
  $<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${TALLYMARK_TESTS}>>:-Werror=all-warnings>
)
