#pragma once

#include <nghttp2/nghttp2.h>

namespace penstock::wire {

// nghttp2 allocates about ten small objects for each stream. This recycles them in each thread.
nghttp2_mem* http2_memory();

}  // namespace penstock::wire
