# The program carries uap-core's expressions for browsers and systems, without those for devices.
find_file(PENSTOCK_UAP_REGEXES regexes.yaml PATHS ${CMAKE_PREFIX_PATH} ${CMAKE_SYSTEM_PREFIX_PATH}
  PATH_SUFFIXES share/uap-core NO_DEFAULT_PATH DOC "regexes.yaml of uap-core" REQUIRED)
file(READ ${PENSTOCK_UAP_REGEXES} text)
string(FIND "${text}" "\ndevice_parsers:" devices)
string(SUBSTRING "${text}" 0 ${devices} text)
string(REGEX REPLACE "\n *#[^\n]*" "" text "\n${text}")
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/embedded/uap-core.inc
  CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PENSTOCK_UAP_REGEXES})
target_include_directories(penstock_profile PRIVATE ${PROJECT_BINARY_DIR}/generated)
