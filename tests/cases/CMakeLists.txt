# Rule tests, run by the real program: the files of this folder, and those of the shipped configs.
file(GLOB cases CONFIGURE_DEPENDS *.yaml)
foreach(case ${cases})
  get_filename_component(name ${case} NAME_WE)
  add_test(NAME cases.${name} COMMAND penstock test ${case})
endforeach()

# Some examples name location databases, in $GEOIP_DIR.
set(databases ${CMAKE_CURRENT_BINARY_DIR}/geoip)
add_test(NAME examples.databases
  COMMAND perl ${PROJECT_SOURCE_DIR}/tests/profile/make_databases.pl ${databases})
set_tests_properties(examples.databases PROPERTIES FIXTURES_SETUP databases)

file(GLOB_RECURSE examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/config/penstock.test.yaml)
foreach(example ${examples})
  get_filename_component(folder ${example} DIRECTORY)
  get_filename_component(name ${folder} NAME)
  add_test(NAME examples.${name}.check COMMAND penstock check --strict -c ${folder}/penstock.yaml)
  set_tests_properties(examples.${name}.check PROPERTIES
    FIXTURES_REQUIRED databases ENVIRONMENT GEOIP_DIR=${databases})
  add_test(NAME examples.${name}.test COMMAND penstock test ${example})
endforeach()
