find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
# Our warnings are not for nanobind's own sources.
get_directory_property(warnings COMPILE_OPTIONS)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")
find_package(nanobind REQUIRED CONFIG)

nanobind_add_module(_core NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS
  binding/arrow.cc
  binding/bincount.cc
  binding/elementwise.cc
  binding/groups.cc
  binding/histogram.cc
  binding/lists.cc
  binding/module.cc
  binding/operands.cc
  binding/parts.cc
  binding/reduce.cc
  binding/reduce_by.cc
  binding/sets.cc
  binding/unique.cc
)
target_compile_options(_core PRIVATE ${warnings})

# The way in and out, which _ascend shares.
add_library(tallymark_boundary OBJECT
  binding/call.cc
  binding/dlpack.cc
  binding/numpy_array.cc
  binding/operand.cc
  binding/options.cc
  binding/string_arrays.cc
  binding/tensor.cc
  binding/value.cc
)
get_target_property(nanobind_library _core LINK_LIBRARIES)
target_compile_options(tallymark_boundary PRIVATE ${warnings})
target_link_libraries(tallymark_boundary PUBLIC tallymark_objects Python::NumPy
                      PRIVATE ${nanobind_library})
target_link_libraries(_core PRIVATE tallymark_boundary tallymark_objects)
foreach(target _core tallymark_boundary)
  target_precompile_headers(${target} PRIVATE <nanobind/nanobind.h> ${standard_headers})
endforeach()
if(TALLYMARK_CUDA)
  target_sources(_core PRIVATE binding/cuda.cc)
  set_source_files_properties(binding/module.cc PROPERTIES COMPILE_DEFINITIONS TALLYMARK_CUDA)
  target_link_libraries(_core PRIVATE tallymark_cuda)
endif()
if(TALLYMARK_TESTS)
  # The CUDA binding over the host launcher, for tests with mock arrays.
  nanobind_add_module(cuda_on_host_module NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS
    binding/cuda.cc
    ../tests/cuda/host/module.cc
  )
  target_compile_options(cuda_on_host_module PRIVATE ${warnings} -O0)
  target_include_directories(cuda_on_host_module PRIVATE binding)
  target_link_libraries(cuda_on_host_module PRIVATE tallymark_objects cuda_on_host)
endif()

# A module of its own, so that only those who ask for tallymark.ascend load the model.
nanobind_add_module(_ascend NOSTRIP NB_SUPPRESS_WARNINGS binding/ascend.cc)
target_compile_options(_ascend PRIVATE ${warnings})
target_link_libraries(_ascend PRIVATE tallymark_ascend_operators tallymark_boundary tallymark_objects)
if(SKBUILD)
  install(TARGETS _ascend DESTINATION tallymark)
  tallymark_install_highway(_ascend tallymark libs)
else()
  set_target_properties(_ascend PROPERTIES LIBRARY_OUTPUT_DIRECTORY tallymark)
endif()

if(SKBUILD)
  install(TARGETS _core DESTINATION tallymark)
  tallymark_install_highway(_core tallymark libs)
else()
  # A package that runs from the build folder: the module beside links to the Python sources.
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY tallymark)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/tallymark)
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
       tallymark/*.* tallymark/dask)
  foreach(source IN LISTS sources)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${CMAKE_CURRENT_BINARY_DIR}/${source}
         SYMBOLIC)
  endforeach()
endif()
