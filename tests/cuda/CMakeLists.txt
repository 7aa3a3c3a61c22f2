# The stand-ins for NVIDIA's libraries, under their names. conftest.py points the plugin at them where there is no GPU.
set(CMAKE_CXX_VISIBILITY_PRESET default)

foreach(library cuda:1 nvrtc:13 cublasLt:13 cudnn:9 nccl:2)
  string(REPLACE ":" ";" library ${library})
  list(POP_FRONT library name version)
  file(GLOB sources CONFIGURE_DEPENDS standin/libraries/${name}.cpp standin/libraries/${name}/*.cpp)
  add_library(standin_${name} SHARED ${sources})
  set_target_properties(standin_${name} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${version} BUILD_RPATH_USE_ORIGIN ON)
  target_include_directories(standin_${name} PRIVATE standin)
  target_include_directories(standin_${name} SYSTEM PRIVATE ${CUDA_INCLUDE_FOLDERS})
  target_link_libraries(standin_${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  # Each calls its own functions, even in a process that has loaded the real library too.
  target_link_options(standin_${name} PRIVATE LINKER:-Bsymbolic-functions LINKER:-z,defs)
  if(NOT name STREQUAL "cuda")
    target_link_libraries(standin_${name} PRIVATE standin_cuda)
  endif()
endforeach()

# Kernels find the C library's mathematics through the driver.
target_link_libraries(standin_cuda PRIVATE -Wl,--push-state,--no-as-needed m -Wl,--pop-state)

# Cached kernels are good for as long as these files stay the same.
foreach(file prelude.h module.h libraries/nvrtc.cpp)
  configure_file(standin/${file} ${file} COPYONLY)
  file(READ standin/${file} text)
  string(MD5 revision "${revision}${text}")
endforeach()
string(SUBSTRING ${revision} 0 7 revision)
target_compile_definitions(standin_nvrtc PRIVATE STANDIN_REVISION=0x${revision} STANDIN_COMPILER="${CMAKE_CXX_COMPILER}")

add_subdirectory(standin/deviceless)
