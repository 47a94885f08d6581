#pragma once

#include "penstock/base/certificate.hpp"
#include "value.hpp"

namespace penstock::config {

// The text of a `ca_file`, which holds at least one certificate and no damaged one.
std::string read_authorities(const Value& value);

// `{cert_file, key_file}`.
Shape certificate_shape();
// Nothing if a mistake has been recorded.
std::optional<base::Certificate> read_certificate(const Value& value);

}  // namespace penstock::config
