# What the built-in plug-ins share. Each links a private copy.
add_library(headrace_plugin_common STATIC
  compilation.cpp
  core.cpp
  demangle.cpp
  elf_file.cpp
  failure.cpp
  library_types.cpp
  probe.cpp
  scanner.cpp
  tokens.cpp)
headrace_embed_text(headrace_plugin_common probe_header probe_header.hpp)
target_include_directories(headrace_plugin_common PUBLIC
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/plugins)
target_link_libraries(headrace_plugin_common PRIVATE headrace_warnings)
set_target_properties(headrace_plugin_common PROPERTIES CXX_VISIBILITY_PRESET hidden)
