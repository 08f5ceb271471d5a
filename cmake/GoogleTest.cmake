# The system's GoogleTest, else a download of it.
find_package(GTest QUIET)
if(NOT GTest_FOUND)
  if(HEADRACE_OFFLINE)
    message(FATAL_ERROR "GoogleTest is missing, and nothing may be fetched. Install it, as libgtest-dev.")
  endif()
  include(FetchContent)
  set(INSTALL_GTEST OFF)
  FetchContent_Declare(googletest
    URL https://github.com/google/googletest/archive/refs/tags/v1.15.2.tar.gz)
  FetchContent_MakeAvailable(googletest)
endif()
enable_testing()

function(headrace_add_test target)
  add_executable(${target} ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${target} PRIVATE headrace_warnings GTest::gtest ${CMAKE_DL_LIBS})
  # Tests spend their time in the libraries, so optimising them would only slow the build.
  target_compile_options(${target} PRIVATE -O0)
  add_test(NAME ${target} COMMAND ${target})
endfunction()
