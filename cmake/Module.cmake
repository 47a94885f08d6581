# A module is include/penstock/NAME, src/NAME and the library penstock_NAME. It may add to its own
# target in src/NAME/module.cmake.
function(penstock_module name)
  cmake_parse_arguments(PARSE_ARGV 1 module "" "" USES)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  if(NOT sources)
    add_library(penstock_${name} INTERFACE)
    target_link_libraries(penstock_${name} INTERFACE ${module_USES})
    return()
  endif()
  add_library(penstock_${name} STATIC ${sources})
  target_include_directories(penstock_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(penstock_${name} PUBLIC ${module_USES})
  include(src/${name}/module.cmake OPTIONAL)
endfunction()

# Optimises these modules as one when `program` is linked. Their objects keep ordinary code as well,
# so that the tests link without doing it all again.
function(penstock_optimise_together program)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND PENSTOCK_LTO)
    # A request passes through many small functions, which GCC's default limits leave as calls.
    set(options -flto -ffat-lto-objects -fno-plt --param=inline-unit-growth=200
      --param=max-inline-insns-auto=120 --param=max-inline-insns-single=400)
    foreach(name ${ARGN})
      target_compile_options(penstock_${name} PRIVATE "$<$<CONFIG:Release>:${options}>")
    endforeach()
    target_link_options(${program} PRIVATE $<$<CONFIG:Release>:-flto=auto>)
  endif()
endfunction()
