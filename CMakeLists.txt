cmake_minimum_required(VERSION 3.20)
project(Doppel VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A simulator of the communication stack whose programs also run for real")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

option(DOPPEL_TESTS "Build the tests" ON)
option(DOPPEL_WERROR "Treat compiler warnings as errors" OFF)
option(DOPPEL_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(DOPPEL_FUZZ "Build the libFuzzer targets, which need clang" OFF)

include(sim/cmake/Toolchain.cmake)
include(sim/cmake/Programs.cmake)

add_subdirectory(sim)
add_subdirectory(scenarios)
if(DOPPEL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
