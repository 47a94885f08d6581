cmake_minimum_required(VERSION 3.25)
project(penstock VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "HTTP reverse-proxy firewall with exact rate limits")

option(PENSTOCK_TESTS "Build the tests" ON)
option(PENSTOCK_LTO "Optimise the request path at link time, with GCC" ON)

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)
include(cmake/Module.cmake)

# A module may import only those above it; scripts/lint checks the includes against this order.
# Core: no sockets, no clock, no logging.
penstock_module(base USES fmt::fmt PkgConfig::sodium)
penstock_module(http USES penstock_base)
penstock_module(admission USES penstock_base)
penstock_module(limit USES penstock_http Boost::headers)
penstock_module(identity USES penstock_http Boost::json OpenSSL::Crypto)
penstock_module(challenge USES penstock_http PkgConfig::sodium)
penstock_module(profile USES penstock_http PkgConfig::maxminddb PkgConfig::re2)
penstock_module(rules USES penstock_admission penstock_challenge penstock_identity penstock_limit
  penstock_profile)
penstock_module(engine USES penstock_rules)
penstock_module(config USES penstock_engine PkgConfig::yaml_cpp)
penstock_module(simulate USES penstock_config)
# Shell: sockets, files, clocks.
penstock_module(net USES penstock_http Boost::headers OpenSSL::SSL Threads::Threads)
penstock_module(telemetry USES penstock_config spdlog::spdlog)
penstock_module(wire USES penstock_net PkgConfig::nghttp2)
penstock_module(redis USES penstock_net penstock_telemetry PkgConfig::hiredis)
penstock_module(snapshot USES penstock_telemetry)
penstock_module(fleet USES penstock_redis)
penstock_module(upstream USES penstock_wire penstock_telemetry)
penstock_module(server USES penstock_wire penstock_telemetry)
penstock_module(proxy USES penstock_fleet penstock_server penstock_upstream)
penstock_module(lookup USES penstock_upstream)
penstock_module(admin USES penstock_proxy penstock_simulate)
penstock_module(daemon USES penstock_admin penstock_lookup penstock_proxy penstock_snapshot)
penstock_module(cli USES penstock_daemon penstock_simulate CLI11::CLI11 ZLIB::ZLIB)

penstock_embed(penstock_fleet src/fleet/blocks.lua)
penstock_embed(penstock_cli config/demo.yaml)
penstock_embed(penstock_cli src/cli/replay.css)
penstock_embed(penstock_cli config/starter/penstock.yaml)
penstock_embed(penstock_cli config/starter/penstock.test.yaml)
target_compile_definitions(penstock_cli PRIVATE PENSTOCK_VERSION="${PROJECT_VERSION}")

add_executable(penstock src/main.cpp)
target_link_libraries(penstock PRIVATE penstock_cli)
penstock_optimise_together(penstock
  base http admission limit identity rules engine net telemetry wire upstream server fleet redis proxy)

include(cmake/Install.cmake)
include(cmake/Package.cmake)

if(PENSTOCK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
