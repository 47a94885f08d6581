include(GNUInstallDirs)

# The program itself writes its man page and completion scripts, each time it is linked.
set(packaging ${PROJECT_SOURCE_DIR}/cmake/packaging)
set(reference ${PROJECT_BINARY_DIR}/generated/reference)
add_custom_command(TARGET penstock POST_BUILD VERBATIM
  COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:penstock> -DVERSION=${PROJECT_VERSION}
    -DOUTPUT=${reference} -P ${packaging}/Reference.cmake)
set_property(TARGET penstock APPEND PROPERTY
  LINK_DEPENDS ${packaging}/Reference.cmake ${packaging}/penstock.1.in)

# Libraries from outside the system's folders are still found after installing.
set_target_properties(penstock PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

set(data ${CMAKE_INSTALL_DATADIR})
install(TARGETS penstock)
install(FILES ${reference}/penstock.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${reference}/bash DESTINATION ${data}/bash-completion/completions RENAME penstock)
install(FILES ${reference}/zsh DESTINATION ${data}/zsh/site-functions RENAME _penstock)
install(FILES ${reference}/fish DESTINATION ${data}/fish/vendor_completions.d RENAME penstock.fish)
install(FILES ${packaging}/penstock.service DESTINATION lib/systemd/system)
install(DIRECTORY docs/ TYPE DOC FILES_MATCHING PATTERN *.md)
install(FILES ${packaging}/copyright TYPE DOC)
install(FILES config/prometheus/alerts.yaml docs/openapi.yaml DESTINATION ${data}/penstock)
# Not into /etc: installing again must never overwrite anyone's rules.
install(FILES ${packaging}/penstock.yaml DESTINATION ${data}/penstock)
