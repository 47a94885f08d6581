# Starts real servers, for these tests and for those of the shared limits.
add_library(redis_servers STATIC redis/servers.cpp)
target_link_libraries(redis_servers PUBLIC test_support PRIVATE PkgConfig::hiredis)
target_compile_options(redis_servers PRIVATE -O0)

get_target_property(sources redis_test SOURCES)
list(FILTER sources EXCLUDE REGEX "/servers\\.cpp$")
set_target_properties(redis_test PROPERTIES SOURCES "${sources}")
target_link_libraries(redis_test PRIVATE redis_servers)
