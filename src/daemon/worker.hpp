#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "penstock/net/loop.hpp"
#include "penstock/proxy/proxy.hpp"
#include "penstock/server/server.hpp"

namespace penstock::daemon {

// A thread with its own loop, clients and upstream connections. Workers share only the counters.
class Worker {
 public:
  explicit Worker(const proxy::Plan& plan);
  ~Worker() { stop(); }

  void start();
  // Cuts off whatever is still open, and waits for the thread.
  void stop();

  // May be called from any thread.
  void apply(const std::shared_ptr<const proxy::Plan>& plan);

  // Calls back when its clients have gone, and the store has heard how their requests ended.
  void drain(const std::function<void()>& on_done);

  net::Loop& loop() { return loop_; }
  server::Server& server() { return server_; }

 private:
  net::Loop loop_;
  proxy::Proxy proxy_;
  server::Server server_;
  std::thread thread_;
};

}  // namespace penstock::daemon
