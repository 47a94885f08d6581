#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>

#include "connection.hpp"
#include "deployment.hpp"

namespace penstock::redis {

// One server, and whether it is fit for use. Keeps a connection to it, logged in and checked.
class Node final : private Connection::Owner {
 public:
  enum class Status : std::uint8_t { starting, ready, failed };

  class Owner {
   public:
    // The status has changed, or the cause of a failure may have.
    virtual void on_status(Node& node) = 0;
    // These are for the commands given to `send`.
    virtual void on_reply(Node& node, Command command, Reply reply) = 0;
    virtual void on_lost(Command command, Fate fate) = 0;

   protected:
    ~Owner() = default;
  };

  Node(net::Loop& loop, Deployment& deployment, http::HostPort place, bool is_sentinel,
       Owner& owner);

  const http::HostPort& place() const { return place_; }
  Status status() const { return status_; }
  // A sentence on how it is doing.
  std::string condition() const;
  bool idle() const { return connection_.idle(); }

  // These two only while it is ready.
  void send(Command command);
  // For the client's own questions, which no request waits for.
  void ask(Client::Words words, Client::OnResult on_result);

  // Commands have waited too long for it to start. It goes on trying.
  void give_up_waiting();
  // Takes no more commands, and connects anew once those under way have come back.
  void fail(const std::string& cause);

 private:
  enum class Phase : std::uint8_t { resting, greeting, serving };
  using Step = void (Node::*)(Reply);

  void on_broken(const std::string& cause) override;
  void on_reply(Command command, Reply reply) override;
  void on_lost(Command command, Fate fate) override;

  void on_timer();
  void connect();
  void say(std::initializer_list<std::string_view> words, Step next, base::Duration timeout);
  void check_login(Reply reply);
  void check_success(Reply reply);
  void check_role(Reply reply);
  void check_probe(Reply reply);
  void set_failed(const std::string& cause);
  bool is_in_cluster() const;

  net::Loop& loop_;
  Deployment& deployment_;
  http::HostPort place_;
  bool is_sentinel_;
  Owner& owner_;
  std::shared_ptr<net::Resolver> resolver_;
  // For connecting, and for what no request waits for.
  base::Duration patience_;
  Connection connection_;
  Timer timer_;
  Status status_ = Status::starting;
  Phase phase_ = Phase::resting;
  std::string cause_;
  // Which of the name's addresses is in use, and how many others this attempt has yet to try.
  std::size_t address_ = 0;
  std::size_t addresses_left_ = 0;
  base::Duration rest_{0};
  base::Duration ready_since_{0};
};

}  // namespace penstock::redis
