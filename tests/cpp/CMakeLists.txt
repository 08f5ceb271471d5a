file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
headrace_add_test(core_tests ${sources})
target_link_libraries(core_tests PRIVATE headrace GTest::gtest_main Threads::Threads)
add_dependencies(core_tests headrace_host)
