cmake_minimum_required(VERSION 3.25)
project(count_ids LANGUAGES CXX)

find_package(tallymark 0.1 REQUIRED)
add_executable(count_ids count_ids.cc)
target_link_libraries(count_ids PRIVATE tallymark::tallymark)
