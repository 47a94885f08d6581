# The program carries the dashboard's files, and Chart.js from the system's package.
find_file(PENSTOCK_CHART_JS NAMES chart.umd.min.js chart.umd.js chart.min.js
  PATHS ${CMAKE_PREFIX_PATH} ${CMAKE_SYSTEM_PREFIX_PATH} PATH_SUFFIXES share/javascript/chart.js
  NO_DEFAULT_PATH DOC "The UMD build of Chart.js 3.9 or later" REQUIRED)

set(entries "")
macro(penstock_add_dashboard_file name source)
  file(READ ${source} text)
  string(APPEND entries "Entry{\"/${name}\", R\"embedded(${text})embedded\"sv},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
endmacro()

set(folder ${CMAKE_CURRENT_LIST_DIR}/dashboard)
file(GLOB names CONFIGURE_DEPENDS RELATIVE ${folder}
  ${folder}/*.css ${folder}/*.html ${folder}/*.js ${folder}/*.svg)
foreach(name ${names})
  penstock_add_dashboard_file(${name} ${folder}/${name})
endforeach()
penstock_add_dashboard_file(chart.min.js ${PENSTOCK_CHART_JS})

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/embedded/dashboard.inc
  CONTENT "@entries@" @ONLY)
target_include_directories(penstock_admin PRIVATE ${PROJECT_BINARY_DIR}/generated)
