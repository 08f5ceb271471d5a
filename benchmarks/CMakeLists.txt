# Each file is a shared object that the benchmarks call through ctypes, so that the C++ and the
# Python timings take turns in one process.
if(NOT TARGET headrace_cuda_headers)
  message(FATAL_ERROR "The benchmarks need the CUDA headers. Configure with HEADRACE_CUDA=ON.")
endif()
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_library(bench_${name} MODULE ${source})
  target_link_libraries(bench_${name} PRIVATE
    headrace headrace_cuda_headers headrace_warnings Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
