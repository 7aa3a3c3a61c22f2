cmake_minimum_required(VERSION 3.26)
project(oneflow LANGUAGES CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 11)
  message(FATAL_ERROR "oneflow needs GCC 11 or later, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. "
                      "Install a newer one and name it, as in: CXX=g++-12 pip install .")
endif()

option(ONEFLOW_BUILD_TESTS "Build the GoogleTest suite" OFF)
option(ONEFLOW_WERROR "Treat compiler warnings as errors" OFF)
option(ONEFLOW_AVX2_ONLY "Build the vector kernels just once, for AVX2: a quicker build, for development" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

find_package(Threads REQUIRED)
find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  message(FATAL_ERROR "oneflow needs Python 3.10 or later with its headers. On Debian: apt install python3-dev")
endif()

# Integers wrap, as tensors promise. The math flags change no result: they only let loops vectorize.
add_compile_options(-Wall -Wextra -fwrapv -fno-math-errno -fno-trapping-math $<$<BOOL:${ONEFLOW_WERROR}>:-Werror>)
include_directories(${PROJECT_SOURCE_DIR})

include(cmake/codegen.cmake)
include(cmake/core.cmake)
include(cmake/cuda.cmake)
include(cmake/third_party.cmake)

execute_process(COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir OUTPUT_VARIABLE pybind11_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(pybind11 CONFIG REQUIRED)
file(GLOB binding_sources CONFIGURE_DEPENDS oneflow/api/python/*.cpp)
Python_add_library(_C MODULE WITH_SOABI ${binding_sources} ${GENERATED}/bindings.cpp)
add_dependencies(_C generate)
target_link_libraries(_C PRIVATE pybind11::headers oneflow_core)
install(TARGETS _C DESTINATION oneflow)

# A wheel gets the Python sources from pyproject.toml; any other install gets them here.
if(NOT SKBUILD)
  install(DIRECTORY python/oneflow DESTINATION . PATTERN __pycache__ EXCLUDE)
endif()

if(ONEFLOW_BUILD_TESTS)
  add_subdirectory(tests/cpp)
endif()
