#pragma once

#include <cstdint>

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>

#include "penstock/net/pacer.hpp"
#include "penstock/net/socket.hpp"

namespace penstock::net {

// Counted, because one event's handler may close a socket that a later event is for.
class Pollable : public boost::intrusive_ref_counter<Pollable, boost::thread_unsafe_counter> {
 public:
  using Ref = boost::intrusive_ptr<Pollable>;

  static constexpr std::uint8_t reads_per_turn = 4;

  virtual ~Pollable() = default;
  // Takes edge-triggered epoll events, and returns whether they are news to the watcher.
  virtual bool note_events(std::uint32_t events) = 0;
  virtual void tell_watcher() = 0;

  Pacer::Stamp stamp = 0;
  // Null once the socket is closed.
  Stager* stager = nullptr;
  // How often it may still read before the others have their turn.
  std::uint8_t reads_left = reads_per_turn;
  bool in_line = false;
  bool write_is_deferred = false;
};

}  // namespace penstock::net
