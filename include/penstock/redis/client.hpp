#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "penstock/config/store.hpp"
#include "penstock/net/loop.hpp"
#include "penstock/redis/reply.hpp"

namespace penstock::redis {

using Slot = std::uint16_t;
inline constexpr std::size_t slot_count = 16384;

// Where a cluster keeps a key. If the key has a `{tag}`, only the tag counts.
Slot slot_of(std::string_view key);

class Script {
 public:
  explicit Script(std::string source);

  const std::string& source() const { return source_; }
  const std::string& digest() const { return digest_; }

 private:
  std::string source_;
  std::string digest_;
};

enum class Fate : std::uint8_t {
  // The reply may be an error, such as OOM, NOPERM or one that a script raised.
  answered,
  not_run,
  // It was sent, and then came a timeout or the end of the connection.
  may_have_run,
};

struct Result {
  Fate fate = Fate::not_run;
  // Nil unless it was answered.
  Reply reply;
};

// That the store has ceased to answer, in whole or in part, or answers again. An outage is told of
// again, a few times at most, if its cause changes.
struct Change {
  // Whether every slot is available now.
  bool available = false;
  // What has happened, and to which server, worded for the log.
  std::string cause;
};

// What the clients of one store share, on any thread: its settings, trust and looked-up names.
class Deployment;
// Throws base::Error.
std::shared_ptr<Deployment> make_deployment(const config::Store& settings);

// One loop's connections to a store. It connects, follows failovers and moving slots, and comes
// back after a failure by itself. Callbacks are run by the loop, never from inside a call to the
// client. They may send more, but must not destroy it; destroying it drops those still owed.
class Client {
 public:
  using Words = std::span<const std::string_view>;
  using OnResult = std::function<void(const Result&)>;
  using OnChange = std::function<void(const Change&)>;

  Client(net::Loop& loop, std::shared_ptr<Deployment> deployment, OnChange on_change);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  // Whether the keys of one command must share a slot. If not, any slot will do for any key.
  bool slots_matter() const;
  // True from the start until the first failure.
  bool available(Slot slot) const;

  // These copy their words, and send them with the rest of the loop's turn. They return false, and
  // never call back, if the slot is unavailable or too much is under way. Otherwise they call back
  // once. A command runs at most once, and those for one slot run in order unless one is turned
  // away (NOSCRIPT, a redirection) and has to be sent again.
  bool send(Slot slot, Words command, OnResult on_result);
  // The script must outlive the client.
  bool call(Slot slot, const Script& script, Words keys, Words arguments, OnResult on_result);

 private:
  class Router;
  std::unique_ptr<Router> router_;
};

}  // namespace penstock::redis
