# The C++ core, as the target oneflow_core, which the Python module and the tests both link.

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS oneflow/*.cpp)
file(GLOB_RECURSE vector_sources CONFIGURE_DEPENDS oneflow/kernels/cpu/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/oneflow/(api|kernels/cpu|[a-z]+/cuda)/[^.]*\\.cpp$")
list(APPEND vector_sources ${GENERATED_LOOPS})

# Their bodies vectorize only at -O3, and are so short that a loop across two cache lines costs half as much again.
file(GLOB_RECURSE portable_sources CONFIGURE_DEPENDS oneflow/kernels/portable/*.cpp)
set_source_files_properties(${portable_sources} oneflow/kernels/host/masks.cpp PROPERTIES COMPILE_OPTIONS "-O3;-falign-loops=32")

add_library(core OBJECT ${core_sources} ${GENERATED_OPS})
add_dependencies(core generate)
set(CORE_OBJECTS $<TARGET_OBJECTS:core>)

# Call this from the oldest instruction set to the newest. The linker keeps the first copy of an inline function
# that several objects share, so in this order it never keeps one that its caller's CPU cannot run.
function(add_instruction_set name)
  add_library(kernels_${name} OBJECT ${vector_sources})
  add_dependencies(kernels_${name} generate)
  target_compile_definitions(kernels_${name} PRIVATE ONEFLOW_ISA=${name})
  target_compile_options(kernels_${name} PRIVATE -ffp-contract=fast ${ARGN})
  set(CORE_OBJECTS ${CORE_OBJECTS} $<TARGET_OBJECTS:kernels_${name}> PARENT_SCOPE)
endfunction()

if(ONEFLOW_AVX2_ONLY)
  add_compile_definitions(ONEFLOW_AVX2_ONLY)
  add_instruction_set(avx2 -O3 -mavx2 -mfma)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_instruction_set(baseline)
  add_instruction_set(avx2 -O3 -mavx2 -mfma)
  add_instruction_set(avx512 -O3 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma)
else()
  add_instruction_set(baseline -O3)
endif()

add_library(oneflow_core INTERFACE)
target_link_libraries(oneflow_core INTERFACE ${CORE_OBJECTS} Threads::Threads ${CMAKE_DL_LIBS})
