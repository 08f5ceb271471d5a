option(HEADRACE_CUDA "Build the cuda plug-in" ON)
if(NOT HEADRACE_CUDA)
  return()
endif()
include(${PROJECT_SOURCE_DIR}/cmake/CudaHeaders.cmake)

headrace_add_plugin(headrace_cuda SOURCES
  compile_log.cpp
  compile_options.cpp
  compiler.cpp
  context.cpp
  copy.cpp
  copy_kernels.cpp
  cubin.cpp
  description.cpp
  device.cpp
  driver.cpp
  errors.cpp
  event.cpp
  graph.cpp
  kernel.cpp
  memory.cpp
  native.cpp
  nvrtc.cpp
  nvrtc_search.cpp
  plugin.cpp
  standard_headers.cpp
  stream.cpp
  strided_copy.cpp
  virtual_memory.cpp
  wait.cpp)
target_link_libraries(headrace_cuda PRIVATE headrace_plugin_common headrace_cuda_headers)

headrace_embed_text(headrace_cuda fill_ptx ptx/fill.ptx)
headrace_embed_text(headrace_cuda strided_copy_ptx ptx/strided_copy.ptx)
foreach(header assert float integers limits math stddef stdint stdio stdlib string)
  headrace_embed_text(headrace_cuda ${header}_h standard_headers/${header}.h)
endforeach()
