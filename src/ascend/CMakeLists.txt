# The kernels, compiled against the host model, with their tiling and the tile routines' headers.
add_library(tallymark_ascend STATIC
  bincount_tiling.cc
  kernels/bincount.cc
  kernels/elementwise.cc
  kernels/max.cc
  kernels/unique.cc
  tiling.cc
)
add_library(tallymark::ascend ALIAS tallymark_ascend)
set_target_properties(tallymark_ascend PROPERTIES EXPORT_NAME ascend)
set_source_files_properties(kernels/bincount.cc PROPERTIES COMPILE_DEFINITIONS __NPU_ARCH__=3510)
# Ascend C is C++17.
set_property(SOURCE kernels/bincount.cc kernels/elementwise.cc kernels/max.cc kernels/unique.cc
             PROPERTY COMPILE_OPTIONS -std=c++17)
target_compile_features(tallymark_ascend PUBLIC cxx_std_20)
target_include_directories(tallymark_ascend
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
         $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE ${PROJECT_SOURCE_DIR}/src
)
target_link_libraries(tallymark_ascend PUBLIC tallymark::ascend_model)

if(NOT SKBUILD)
  install(TARGETS tallymark_ascend EXPORT tallymark)
  install(DIRECTORY include/ TYPE INCLUDE)
endif()

# Whole calls on arrays of any layout. Those who link this link tallymark_objects too.
add_library(tallymark_ascend_operators STATIC EXCLUDE_FROM_ALL launch.cc operators.cc)
target_include_directories(tallymark_ascend_operators PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(tallymark_ascend_operators PUBLIC tallymark_ascend)
