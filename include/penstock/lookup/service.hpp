#pragma once

#include <memory>

#include "penstock/identity/directory.hpp"

namespace penstock::lookup {

// A directory whose questions go to the application over HTTP, from a thread that lasts as long as
// the directory is held. Throws base::Error.
std::shared_ptr<identity::Directory> start_directory(const identity::LookupSettings& settings);

}  // namespace penstock::lookup
