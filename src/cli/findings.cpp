#include "findings.hpp"

#include <fmt/core.h>

namespace penstock::cli {

std::string describe(const simulate::Verdict& verdict) {
  return simulate::to_string(verdict.findings) + (verdict.reason.empty() ? "" : " ") +
         verdict.reason;
}

void print_json(const admin::Json& report) {
  fmt::print("{}\n", report.text());
}

}  // namespace penstock::cli
