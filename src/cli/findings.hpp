#pragma once

#include <string>

#include "penstock/admin/json.hpp"
#include "penstock/simulate/verdict.hpp"

namespace penstock::cli {

// One line.
std::string describe(const simulate::Verdict& verdict);
void print_json(const admin::Json& report);

}  // namespace penstock::cli
