#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "penstock/base/text_store.hpp"
#include "penstock/challenge/terms.hpp"
#include "penstock/http/gateway.hpp"

namespace penstock::challenge {

// A request that has met a `challenge` rule.
struct Visit {
  const http::Request& request;
  Terms terms;
  int ipv6_prefix = 0;
  // By the wall clock, which other instances and later runs share.
  base::Instant now;
};

// Sets puzzles, and trades their solutions for clearance cookies. No path is reserved: the page
// puts its solution in a cookie and asks for its own URL again.
//
// All threads share one. Keep it for as long as the secret stays, since it remembers which puzzles
// are spent, and so has to refuse all that were set before it `started`.
class Challenger {
 public:
  static constexpr std::size_t default_most_spent = 250'000;

  Challenger(std::string_view secret, base::Instant started,
             std::size_t most_spent = default_most_spent);
  ~Challenger();

  // Whether the request has a clearance that meets the terms.
  bool cleared(const Visit& visit) const;

  // Answers a browser's GET that is not cleared: with 303 to the same URL and a clearance if it
  // brings a good solution, and otherwise with 403 and the page. Sets the status and the reason,
  // adds to the fields, and replaces `body`. The caller forbids caching and frames the body.
  void answer(const Visit& visit, http::ResponseHead& head, std::string& body,
              base::TextStore& store);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace penstock::challenge
