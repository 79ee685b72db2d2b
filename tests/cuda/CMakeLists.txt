# The same tests run twice: here under the host launcher, and with TALLYMARK_CUDA on a GPU.
find_package(GTest REQUIRED CONFIG)

add_library(cuda_on_host STATIC ${TALLYMARK_CUDA_SOURCES} host/runtime.cc host/threads.cc)
set_source_files_properties(${TALLYMARK_CUDA_SOURCES} PROPERTIES LANGUAGE CXX)
target_include_directories(cuda_on_host PUBLIC
  host ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src
)
# Unlike this processor, a GPU faults on any unaligned access. Fortified jumps refuse other stacks.
target_compile_options(cuda_on_host PRIVATE
  -O1 -Wno-unknown-pragmas -fno-strict-aliasing -U_FORTIFY_SOURCE
  -fsanitize=alignment,shift,integer-divide-by-zero -fsanitize-undefined-trap-on-error
)

add_library(cuda_test_inputs OBJECT ../cpp/inputs.cc ../cpp/laid_out.cc)
target_link_libraries(cuda_test_inputs PUBLIC tallymark_objects GTest::gtest_main)
target_include_directories(cuda_test_inputs PUBLIC ../cpp)
# The tests' own code is quick to run, and slow to optimise.
target_compile_options(cuda_test_inputs PUBLIC -O0)

set(tests bincount_test.cc device.cc elementwise_test.cc reduce_test.cc stream_test.cc unique_test.cc)

add_executable(cuda_host_tests ${tests} host_test.cc)
target_link_libraries(cuda_host_tests PRIVATE cuda_test_inputs tallymark_objects cuda_on_host)
foreach(suite Bincount Elementwise Host Reduce Stream Unique)
  add_test(NAME CudaOnHost.${suite} COMMAND cuda_host_tests --gtest_filter=Cuda${suite}.*)
  set_tests_properties(CudaOnHost.${suite} PROPERTIES LABELS cuda)
endforeach()

# Never built: it tells the linters how this file is compiled.
add_library(cuda_large_test OBJECT EXCLUDE_FROM_ALL large_test.cc)
target_link_libraries(cuda_large_test PRIVATE cuda_test_inputs cuda_on_host)

if(TALLYMARK_CUDA)
  add_executable(cuda_gpu_tests ${tests} large_test.cc)
  target_link_libraries(cuda_gpu_tests PRIVATE cuda_test_inputs tallymark_objects tallymark_cuda)
endif()
