#pragma once

#include <map>
#include <memory>

#include "penstock/net/loop.hpp"
#include "penstock/upstream/target.hpp"

namespace penstock::upstream {

// Checks the endpoints of the upstreams that have `health`. One serves the whole process.
class HealthChecks {
 public:
  explicit HealthChecks(net::Loop& loop);
  ~HealthChecks();

  void configure(const Targets& targets);

 private:
  struct Checker;

  net::Loop& loop_;
  std::map<const Target*, std::unique_ptr<Checker>> checkers_;
};

}  // namespace penstock::upstream
