# Distributions have backported these limits, so the version of nghttp2 does not tell.
include(CheckCXXSymbolExists)
block()
  set(CMAKE_REQUIRED_LIBRARIES PkgConfig::nghttp2)
  foreach(limit stream_reset_rate_limit max_continuations)
    check_cxx_symbol_exists(nghttp2_option_set_${limit} nghttp2/nghttp2.h nghttp2_has_${limit})
    if(NOT nghttp2_has_${limit})
      unset(nghttp2_has_${limit} CACHE)
      message(FATAL_ERROR "This nghttp2 lacks nghttp2_option_set_${limit}, a defence against "
        "floods. Install its security updates, or version 1.61 or later.")
    endif()
  endforeach()
endblock()
