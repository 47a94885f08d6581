# uap-core's own test cases are beside its data.
get_filename_component(uap_core ${PENSTOCK_UAP_REGEXES} DIRECTORY)
target_compile_definitions(profile_test PRIVATE PENSTOCK_UAP_CORE="${uap_core}")
target_link_libraries(profile_test PRIVATE PkgConfig::yaml_cpp)
