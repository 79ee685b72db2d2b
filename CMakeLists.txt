cmake_minimum_required(VERSION 3.25)
project(tallymark VERSION 0.1.0 LANGUAGES CXX)

option(TALLYMARK_PYTHON "Build the Python module" OFF)
option(TALLYMARK_CUDA "Build the CUDA target (needs nvcc)" OFF)
set(TALLYMARK_NPU "" CACHE STRING "Build the Ascend kernels of atlas_a2 or ascend_950 (needs CANN)")
option(TALLYMARK_TESTS "Build the C++ tests, benchmark and examples, with warnings as errors" OFF)
option(TALLYMARK_BUNDLE_HIGHWAY "Install a private copy of Highway's libraries (needs patchelf)" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# The tools that read compile commands cannot read GCC's precompiled headers.
if(CMAKE_EXPORT_COMPILE_COMMANDS)
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
endif()

find_package(hwy 1.3 REQUIRED CONFIG)
find_package(Threads REQUIRED)
if(TALLYMARK_CUDA)
  # The kernels need compute capability 8.0. Later GPUs than these compile the last one's PTX.
  if(NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES "80-real;90" CACHE STRING "")
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit 13.0 REQUIRED)
endif()
if(TALLYMARK_NPU)
  find_package(ASC REQUIRED)
  enable_language(ASC)
endif()

add_compile_options(-Wall -Wextra -Wshadow -Wconversion $<$<BOOL:${TALLYMARK_TESTS}>:-Werror>)

# The library's objects, which the tests and the Python module link directly.
add_library(tallymark_objects OBJECT
  src/core/bincount.cc
  src/core/chunks.cc
  src/core/dims.cc
  src/core/elementwise.cc
  src/core/histogram.cc
  src/core/key_type.cc
  src/core/layout.cc
  src/core/reduce.cc
  src/core/reduce_by.cc
  src/core/sets.cc
  src/core/unique.cc
  src/cpu/accumulate/batch_reader.cc
  src/cpu/accumulate/direct.cc
  src/cpu/accumulate/kernels/cells.cc
  src/cpu/accumulate/kernels/largest.cc
  src/cpu/accumulate/largest.cc
  src/cpu/accumulate/means/kernels/counted.cc
  src/cpu/accumulate/means/kernels/quotients.cc
  src/cpu/accumulate/means/means.cc
  src/cpu/accumulate/plan.cc
  src/cpu/accumulate/private.cc
  src/cpu/accumulate/selection.cc
  src/cpu/accumulate/solve.cc
  src/cpu/accumulate/sums/floats.cc
  src/cpu/accumulate/sums/integers.cc
  src/cpu/accumulate/sums/kernels/floats.cc
  src/cpu/accumulate/sums/kernels/integers.cc
  src/cpu/accumulate/sums/kernels/rounding.cc
  src/cpu/accumulate/sums/pairs.cc
  src/cpu/accumulate/windowed.cc
  src/cpu/destination.cc
  src/cpu/doubles.cc
  src/cpu/factorize/appearance.cc
  src/cpu/factorize/codes.cc
  src/cpu/factorize/columns.cc
  src/cpu/factorize/digits.cc
  src/cpu/factorize/encoded.cc
  src/cpu/factorize/factorize.cc
  src/cpu/factorize/hash.cc
  src/cpu/factorize/hot.cc
  src/cpu/factorize/kernels/digits.cc
  src/cpu/factorize/partition.cc
  src/cpu/factorize/plan.cc
  src/cpu/factorize/prefix_sorter.cc
  src/cpu/factorize/range_solver.cc
  src/cpu/factorize/renumber.cc
  src/cpu/factorize/repeat_filter.cc
  src/cpu/factorize/rows/hash.cc
  src/cpu/factorize/rows/kernels/fields.cc
  src/cpu/factorize/rows/packing.cc
  src/cpu/factorize/rows/rows.cc
  src/cpu/factorize/rows/runs.cc
  src/cpu/factorize/rows/sort.cc
  src/cpu/factorize/rows/source.cc
  src/cpu/factorize/rows/survey.cc
  src/cpu/factorize/rows/tie_sorter.cc
  src/cpu/factorize/rows/word.cc
  src/cpu/factorize/small.cc
  src/cpu/factorize/sort.cc
  src/cpu/factorize/sorted.cc
  src/cpu/factorize/special_floats.cc
  src/cpu/factorize/strings/block.cc
  src/cpu/factorize/strings/hashed.cc
  src/cpu/factorize/strings/hasher.cc
  src/cpu/factorize/strings/kernels/entries.cc
  src/cpu/factorize/strings/keys.cc
  src/cpu/factorize/strings/plan.cc
  src/cpu/factorize/strings/rounds.cc
  src/cpu/factorize/strings/sort.cc
  src/cpu/factorize/strings/strings.cc
  src/cpu/factorize/strings/table.cc
  src/cpu/factorize/table.cc
  src/cpu/keys/kernels/keys.cc
  src/cpu/keys/kernels/runs.cc
  src/cpu/keyset/hash.cc
  src/cpu/keyset/kernels/bitmap.cc
  src/cpu/keyset/kernels/lookup.cc
  src/cpu/keyset/plan.cc
  src/cpu/keyset/positions.cc
  src/cpu/keyset/regions.cc
  src/cpu/ops/bincount/bincount.cc
  src/cpu/ops/bincount/result.cc
  src/cpu/ops/bincount/source.cc
  src/cpu/ops/elementwise/fill.cc
  src/cpu/ops/elementwise/kernels/elementwise.cc
  src/cpu/ops/elementwise/sign.cc
  src/cpu/ops/groups/members.cc
  src/cpu/ops/groups/take.cc
  src/cpu/ops/histogram/binners.cc
  src/cpu/ops/histogram/edges.cc
  src/cpu/ops/histogram/histogram.cc
  src/cpu/ops/histogram/kernels/places.cc
  src/cpu/ops/histogram/rules.cc
  src/cpu/ops/parts/bins.cc
  src/cpu/ops/parts/chunk.cc
  src/cpu/ops/parts/ranges.cc
  src/cpu/ops/parts/spreads.cc
  src/cpu/ops/parts/sums.cc
  src/cpu/ops/reduce/columns.cc
  src/cpu/ops/reduce/kernels/extremes.cc
  src/cpu/ops/reduce/pass.cc
  src/cpu/ops/reduce/plan.cc
  src/cpu/ops/reduce/reduce.cc
  src/cpu/ops/reduce_by/expand.cc
  src/cpu/ops/reduce_by/extremes.cc
  src/cpu/ops/reduce_by/ids.cc
  src/cpu/ops/reduce_by/kernels/elements.cc
  src/cpu/ops/reduce_by/kernels/row_extremes.cc
  src/cpu/ops/reduce_by/kernels/row_sums.cc
  src/cpu/ops/reduce_by/kernels/short_sums.cc
  src/cpu/ops/reduce_by/kernels/slabs.cc
  src/cpu/ops/reduce_by/reduce_by.cc
  src/cpu/ops/reduce_by/row_list.cc
  src/cpu/ops/reduce_by/segments.cc
  src/cpu/ops/reduce_by/slabs.cc
  src/cpu/ops/reduce_by/solve.cc
  src/cpu/ops/reduce_by/source.cc
  src/cpu/ops/reduce_by/spreads.cc
  src/cpu/ops/sets/combine.cc
  src/cpu/ops/sets/convert.cc
  src/cpu/ops/sets/few.cc
  src/cpu/ops/sets/lookup.cc
  src/cpu/ops/sets/marked_set.cc
  src/cpu/ops/sets/numbers.cc
  src/cpu/ops/sets/text_index.cc
  src/cpu/ops/sets/texts.cc
  src/cpu/ops/sets/utf8.cc
  src/cpu/ops/sets/word_index.cc
  src/cpu/ops/unique/consecutive.cc
  src/cpu/ops/unique/kernels/neighbours.cc
  src/cpu/ops/unique/padded.cc
  src/cpu/partition/kernels/classify.cc
  src/cpu/partition/partition.cc
  src/cpu/partition/placement.cc
  src/cpu/partition/splitters.cc
  src/cpu/read/block_reader.cc
  src/cpu/read/chunks.cc
  src/cpu/read/gather.cc
  src/cpu/read/kernels/compact.cc
  src/cpu/read/kernels/integers.cc
  src/cpu/read/kernels/masks.cc
  src/cpu/read/kernels/trim.cc
  src/cpu/runtime/cgroup.cc
  src/cpu/runtime/estimate.cc
  src/cpu/runtime/isa.cc
  src/cpu/runtime/kept_pages.cc
  src/cpu/runtime/machine.cc
  src/cpu/runtime/memory.cc
  src/cpu/runtime/parallel.cc
  src/cpu/runtime/pool.cc
  src/cpu/runtime/settings.cc
  src/cpu/runtime/system.cc
  src/interop/arrow.cc
  src/interop/arrow_strings.cc
  src/interop/column_builder.cc
  src/interop/dlpack.cc
  src/interop/strings.cc
  src/ops/bincount.cc
  src/ops/elementwise.cc
  src/ops/groups.cc
  src/ops/histogram.cc
  src/ops/reduce.cc
  src/ops/reduce_by.cc
  src/ops/runtime.cc
  src/ops/sets.cc
  src/ops/unique.cc
)
target_include_directories(tallymark_objects PUBLIC include src)
target_link_libraries(tallymark_objects PUBLIC hwy::hwy hwy::hwy_contrib Threads::Threads)
target_compile_definitions(tallymark_objects PUBLIC TALLYMARK_VERSION="${PROJECT_VERSION}")
set(TALLYMARK_SKIPPED_TARGETS "" CACHE STRING "More of Highway's targets to leave out, as |HWY_SSE4")
# These targets add no instruction that our kernels use, or have no fixed vector size.
target_compile_definitions(tallymark_objects PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2|HWY_ALL_SVE|HWY_NEON_BF16|HWY_NEON${TALLYMARK_SKIPPED_TARGETS})"
)
# Most files are short, and would spend a third of their time on these.
set(standard_headers
  <algorithm> <array> <atomic> <bit> <cmath> <cstring> <functional> <memory> <numeric> <optional>
  <span> <sstream> <stdexcept> <string> <string_view> <utility> <vector>
)
target_precompile_headers(tallymark_objects PRIVATE ${standard_headers})
# The scalar loops that index tables are a few instructions long, and GCC leaves them rolled. The
# builds that only check would take a quarter longer with this.
target_compile_options(tallymark_objects PRIVATE $<$<NOT:$<CONFIG:None,Debug>>:-funroll-loops>)
# The reductions, rows and strings have short loops, whose unrolled set-up would cost more than it saves.
set_source_files_properties(src/cpu/ops/reduce/kernels/extremes.cc
  src/cpu/read/kernels/trim.cc src/cpu/factorize/strings/keys.cc src/cpu/factorize/strings/kernels/entries.cc
  src/cpu/factorize/rows/source.cc src/cpu/factorize/rows/tie_sorter.cc
  src/cpu/accumulate/means/kernels/counted.cc
  src/cpu/accumulate/means/kernels/quotients.cc src/cpu/ops/reduce_by/kernels/slabs.cc
  src/cpu/ops/reduce_by/kernels/row_extremes.cc src/cpu/ops/reduce_by/kernels/row_sums.cc
  src/cpu/ops/reduce_by/kernels/short_sums.cc
  PROPERTIES COMPILE_OPTIONS -fno-unroll-loops
)
# The edges must round as NumPy's do.
set_source_files_properties(src/cpu/ops/histogram/edges.cc src/cpu/ops/histogram/rules.cc
  PROPERTIES COMPILE_OPTIONS "-ffp-contract=off;-fno-unroll-loops"
)
set(TALLYMARK_KERNEL_OPTIONS "" CACHE STRING "More options for the SIMD kernels alone")
get_target_property(kernels tallymark_objects SOURCES)
list(FILTER kernels INCLUDE REGEX /kernels/)
set_property(SOURCE ${kernels} APPEND PROPERTY COMPILE_OPTIONS ${TALLYMARK_KERNEL_OPTIONS})
# Worker threads run our code until the process ends, so it must never be unloaded.
target_link_options(tallymark_objects INTERFACE $<$<PLATFORM_ID:Linux>:LINKER:-z,nodelete>)

add_subdirectory(src/cuda)

include(GNUInstallDirs)
include(cmake/bundle_highway.cmake)

if(TALLYMARK_TESTS)
  enable_testing()
endif()
add_subdirectory(ascend_model)
add_subdirectory(src/ascend)

if(NOT SKBUILD)
  include(cmake/library.cmake)
endif()
if(TALLYMARK_PYTHON)
  add_subdirectory(python)
endif()
if(TALLYMARK_TESTS)
  add_subdirectory(tests/cpp)
  add_subdirectory(tests/ascend)
  add_subdirectory(tests/cuda)
  add_subdirectory(bench)
endif()
