find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
include(GoogleTest)
add_link_options(-fno-lto)

# Builds tests/NAME into the program NAME_test, linked with the libraries that follow.
function(penstock_test name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${name}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(${name}_test ${sources})
  target_include_directories(${name}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name}_test PRIVATE ${ARGN} GTest::gmock_main)
  target_compile_definitions(${name}_test PRIVATE PENSTOCK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # Optimising test code doubles its build time and speeds up nothing that matters.
  target_compile_options(${name}_test PRIVATE -O0)
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST
    PROPERTIES TIMEOUT 120)
  include(${name}/tests.cmake OPTIONAL)
endfunction()

foreach(module base http admission limit identity challenge profile rules engine config simulate net
    telemetry wire upstream)
  penstock_test(${module} penstock_${module})
endforeach()
target_link_libraries(limit_test PRIVATE rapidcheck)

# The harness of the tests that drive the real program. It shares no code with that program.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC GTest::gmock Threads::Threads
  PRIVATE fmt::fmt OpenSSL::SSL PkgConfig::nghttp2)
target_compile_definitions(test_support
  PUBLIC PENSTOCK_VERSION="${PROJECT_VERSION}" PRIVATE PENSTOCK_PROGRAM="$<TARGET_FILE:penstock>")
target_compile_options(test_support PRIVATE -O0)
add_dependencies(test_support penstock)

penstock_test(proxy test_support OpenSSL::Crypto)
penstock_test(daemon test_support Boost::json)
penstock_test(cli test_support OpenSSL::Crypto)
penstock_test(admin test_support Boost::json)
penstock_test(replay test_support Boost::json ZLIB::ZLIB)
penstock_test(cost test_support)
penstock_test(firewall test_support OpenSSL::Crypto)
penstock_test(edge test_support OpenSSL::SSL)
penstock_test(pools test_support OpenSSL::SSL)
penstock_test(redis test_support penstock_redis)
penstock_test(snapshot test_support penstock_snapshot)
penstock_test(fleet test_support penstock_fleet penstock_simulate)

add_executable(bench_origin bench/origin.cpp)
add_subdirectory(deploy)

add_subdirectory(cases)
add_subdirectory(interop)
