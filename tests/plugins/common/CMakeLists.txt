add_library(headrace_plugin_harness STATIC harness.cpp)
target_include_directories(headrace_plugin_harness PUBLIC
  ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(headrace_plugin_harness PRIVATE headrace_warnings ${CMAKE_DL_LIBS})
target_compile_options(headrace_plugin_harness PRIVATE -O0)
