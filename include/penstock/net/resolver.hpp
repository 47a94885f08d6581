#pragma once

#include <cstdint>
#include <memory>

#include "penstock/http/authority.hpp"
#include "penstock/net/endpoint.hpp"

namespace penstock::net {

// Keeps a name's addresses current, on a thread of its own, because containers move. Workers
// share it.
class Resolver {
 public:
  explicit Resolver(const http::HostPort& place);
  Resolver(const Resolver&) = delete;
  Resolver& operator=(const Resolver&) = delete;
  ~Resolver();

  // Changes whenever `current` does. Cheap enough to read for each request.
  std::uint32_t version() const;
  // Null until the first lookup has ended.
  std::shared_ptr<const Resolution> current() const;
  // Looks again soon: the known addresses do not work.
  void doubt();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace penstock::net
