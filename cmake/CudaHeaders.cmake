# Defines headrace_cuda_headers: cuda.h and nvrtc.h, from NVIDIA's wheels or else from a toolkit.
# No library is needed, since the plug-in opens both at run time.

set(wheel_folders "")
if(Python_EXECUTABLE)
  # The environment is inherited, so under pip's build isolation this lists the build's own folders.
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c "import sys; print(';'.join(filter(None, sys.path)))"
    OUTPUT_VARIABLE python_path OUTPUT_STRIP_TRAILING_WHITESPACE)
  foreach(folder IN LISTS python_path)
    foreach(package cu13 cuda_runtime cuda_nvrtc)
      list(APPEND wheel_folders "${folder}/nvidia/${package}/include")
    endforeach()
  endforeach()
endif()

set(toolkit_folders "")
foreach(root "${CUDAToolkit_ROOT}" "$ENV{CUDA_HOME}" "$ENV{CUDA_PATH}" /usr/local/cuda /opt/cuda)
  if(root)
    list(APPEND toolkit_folders "${root}/include")
  endif()
endforeach()

add_library(headrace_cuda_headers INTERFACE)
set_target_properties(headrace_cuda_headers PROPERTIES HEADRACE_PACKAGE_FOLDERS "${python_path}")
foreach(header cuda.h nvrtc.h)
  # Not cached: an isolated build's folders are gone by the next build.
  unset(header_folder)
  find_path(header_folder ${header} HINTS ${wheel_folders} ${toolkit_folders} NO_CACHE)
  if(NOT header_folder)
    message(FATAL_ERROR
      "The cuda plug-in needs ${header}, which is neither in a Python package nor in a CUDA "
      "toolkit. Run `pip install nvidia-cuda-runtime nvidia-cuda-nvrtc` and pass "
      "-DPython_EXECUTABLE=<that Python>, or set CUDA_HOME to a toolkit of version 12 or later, "
      "or leave the plug-in out with -DHEADRACE_CUDA=OFF.")
  endif()
  message(STATUS "Found ${header}: ${header_folder}")
  target_include_directories(headrace_cuda_headers SYSTEM INTERFACE ${header_folder})
endforeach()
