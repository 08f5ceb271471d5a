add_subdirectory(host)
add_subdirectory(cuda)
add_subdirectory(common)
