find_package(GTest REQUIRED CONFIG)
include(GoogleTest)

add_executable(tallymark_tests
  accumulate_test.cc
  api_test.cc
  bincount_reference.cc
  bincount_test.cc
  cgroup_test.cc
  changing_input_test.cc
  column_test.cc
  elementwise_test.cc
  estimate_test.cc
  groups_test.cc
  histogram_test.cc
  inputs.cc
  keyset_test.cc
  laid_out.cc
  layout_test.cc
  memory_test.cc
  order_test.cc
  parallel_test.cc
  partition_test.cc
  parts_test.cc
  plan_test.cc
  reduce_by_test.cc
  reduce_test.cc
  reference.cc
  rows_test.cc
  schedule_test.cc
  sets_test.cc
)
target_link_libraries(tallymark_tests PRIVATE tallymark_objects GTest::gtest_main)
target_precompile_headers(tallymark_tests PRIVATE <gtest/gtest.h> <random> ${standard_headers})
# GCC 12 sees overlapping copies in std::string where there are none.
target_compile_options(tallymark_tests PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
gtest_discover_tests(tallymark_tests DISCOVERY_MODE PRE_TEST)

# The example is built here for the linters, and below against an installed copy, as users would.
add_executable(count_ids ${PROJECT_SOURCE_DIR}/examples/cpp/count_ids.cc)
target_link_libraries(count_ids PRIVATE tallymark::tallymark)

set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
add_test(NAME install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix})
add_test(NAME find_package COMMAND ${CMAKE_CTEST_COMMAND}
  --build-and-test ${PROJECT_SOURCE_DIR}/examples/cpp ${CMAKE_CURRENT_BINARY_DIR}/example
  --build-generator ${CMAKE_GENERATOR} --build-makeprogram ${CMAKE_MAKE_PROGRAM}
  --build-options -DCMAKE_PREFIX_PATH=${prefix} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
  --test-command count_ids
)
set_tests_properties(install PROPERTIES LABELS install FIXTURES_SETUP installed)
set_tests_properties(find_package PROPERTIES
  LABELS install FIXTURES_REQUIRED installed PASS_REGULAR_EXPRESSION "-1 x1\n7 x2\n42 x3"
)

# Device compilers include the exact arithmetic as C++17, without exceptions.
add_test(NAME exact_sum_is_portable COMMAND ${CMAKE_CXX_COMPILER} -std=c++17 -pedantic-errors
  -fno-exceptions -fsyntax-only -include ${PROJECT_SOURCE_DIR}/src/core/exact_sum.h -x c++ /dev/null
)

add_library(failing_malloc MODULE ${PROJECT_SOURCE_DIR}/tests/stress/failing_malloc.cc)
target_include_directories(failing_malloc PRIVATE ${PROJECT_SOURCE_DIR}/include)
