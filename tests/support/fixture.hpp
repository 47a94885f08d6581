#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/connection.hpp"
#include "support/program.hpp"
#include "support/upstream.hpp"

namespace penstock::support {

// A config for `start`: one rule, `quota`, that no time within a test will refill.
std::string quota_of(int requests, std::string_view limit_by = "ip");

// Runs the real daemon between a test's clients and its upstream. Fails the test unless the daemon
// is still well at the end, and exits with 0 on SIGTERM.
class ProxyTest : public testing::Test {
 protected:
  // One request on its way: the client's end, and the upstream's.
  struct Exchange {
    Connection client;
    Connection& server;
    Message head;
  };

  struct Passage {
    Message request;
    Message response;
  };

  // `settings` is YAML. The listener, the upstream and one worker are added unless it has its own.
  void start(const std::string& settings = "", Stdout output = Stdout::captured);
  // The same, with an upstream that is not listening yet.
  void start_alone(const std::string& settings = "", Stdout output = Stdout::captured);

  virtual Connection connect(const std::string& from = "127.0.0.1") const;
  // Sends these bytes from a new client, and reads the head that reaches the upstream.
  Exchange begin(std::string_view request, const std::string& from = "127.0.0.1");
  // A whole exchange from a new client: what the upstream got, and what the client got.
  Passage pass(std::string_view request, std::string_view response = ok(),
               const std::string& from = "127.0.0.1");
  // A client that has been served once, and is still connected.
  Connection idle_client();
  // A WebSocket whose handshake is done.
  Exchange open_tunnel();
  // Checks that the next thing that the upstream sees is a request sent now, by another client.
  void expect_nothing_forwarded();

  virtual std::string listen_setting() { return "127.0.0.1:0"; }
  virtual std::string upstream_setting() { return upstream.url(); }
  void TearDown() override;

  Folder folder;
  Upstream upstream;
  std::unique_ptr<Program> penstock;

 private:
  std::uint16_t port_ = 0;
};

}  // namespace penstock::support
