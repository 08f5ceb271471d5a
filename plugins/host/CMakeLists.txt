headrace_add_plugin(headrace_host SOURCES
  plugin.cpp
  # The device and its memory.
  capacity.cpp cpu.cpp device.cpp files.cpp memory.cpp virtual_memory.cpp
  # Streams and their work.
  event.cpp queue.cpp stream.cpp strided_copy.cpp thread.cpp thread_pool.cpp timeline.cpp
  transfer.cpp
  # Compiling.
  compile_log.cpp compiler.cpp entry_code.cpp link_stub.cpp options.cpp prelude.cpp process.cpp
  reference_graph.cpp temporary_folder.cpp toolchain.cpp workspace.cpp
  # Running kernels.
  blocks.cpp context_switch.cpp fiber_stacks.cpp grid.cpp kernel.cpp library.cpp)
target_link_libraries(headrace_host PRIVATE headrace_plugin_common)

foreach(header atomics entries intrinsics launch macros maths prelude threads types unavailable)
  headrace_embed_text(headrace_host ${header} prelude/${header}.h)
endforeach()

# Neither sanitizers nor hardware shadow stacks can follow a switch of stacks.
set(fiber_options -fno-sanitize=all)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND fiber_options -fcf-protection=none)
endif()
set_source_files_properties(blocks.cpp context_switch.cpp PROPERTIES
  COMPILE_OPTIONS "${fiber_options}")
