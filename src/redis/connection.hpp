#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <unordered_map>

#include "penstock/net/channel.hpp"
#include "penstock/redis/client.hpp"
#include "protocol.hpp"
#include "timer.hpp"

namespace penstock::redis {

struct Command {
  std::string bytes;
  Client::OnResult on_result;
  base::Duration timeout{0};
  // It is the client's own, and concerns one server.
  bool is_own = true;
  const Script* script = nullptr;
  Slot slot = 0;
  // The node that its slot is moving to, after an ASK.
  std::unique_ptr<http::HostPort> detour;
  unsigned refusals = 0;
  // How long it has been kept back, unsent.
  base::Duration held{0};
};

// One pipeline to a server. The first timeout ends it, so a late reply has no command to meet.
class Connection final : private net::Watcher {
 public:
  // Each command comes back through one of the last two. None may call `open`.
  class Owner {
   public:
    // The cause follows the server's name in a sentence.
    virtual void on_broken(const std::string& cause) = 0;
    virtual void on_reply(Command command, Reply reply) = 0;
    virtual void on_lost(Command command, Fate fate) = 0;

   protected:
    ~Owner() = default;
  };

  Connection(net::Loop& loop, Owner& owner);

  // Only while it is idle.
  void open(const net::Endpoint& endpoint, net::TlsSession tls);
  void push(Command command);
  bool idle() const { return owed_.empty(); }

 private:
  struct Owed {
    Command command;
    std::uint64_t number = 0;
    std::size_t size = 0;
    base::Duration due = base::Duration::max();
    bool had_grace = false;
  };

  void on_ready() override;
  void flush();
  bool take_input();
  void read_regardless();
  Owed* most_urgent();
  void judge();
  void fail_by_socket();
  void fail(const std::string& cause);

  net::Loop& loop_;
  Owner& owner_;
  net::Channel channel_;
  Reader reader_;
  std::deque<Owed> owed_;
  // How many at the end of `owed_` have not been offered to the socket.
  std::size_t fresh_ = 0;
  std::uint64_t pushed_ = 0;
  // The number of the command that last carried each script's source.
  std::unordered_map<const Script*, std::uint64_t> taught_;
  Timer timer_;
  bool is_open_ = false;
  // Lets a posted task see that the connection has gone.
  std::shared_ptr<Connection*> self_ = std::make_shared<Connection*>(this);
};

}  // namespace penstock::redis
