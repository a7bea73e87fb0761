cmake_minimum_required(VERSION 3.21)
project(diagnosis LANGUAGES CXX)

find_package(meps 0.1 REQUIRED)
add_executable(diagnosis diagnosis.cpp)
target_link_libraries(diagnosis PRIVATE meps::meps)
