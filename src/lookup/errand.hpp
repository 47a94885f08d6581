#pragma once

#include <functional>
#include <memory>
#include <string>

#include "penstock/identity/directory.hpp"
#include "penstock/upstream/pool.hpp"

namespace penstock::lookup {

// Where a pool must lead for these lookups. Throws base::Error.
std::shared_ptr<upstream::Target> make_target(const identity::LookupSettings& settings);

// Takes one question to the application, and tells the directory how it went.
class Errand final : private net::Watcher {
 public:
  // `on_end` must not destroy it at once.
  Errand(net::Loop& loop, upstream::Pool& pool, identity::Directory& directory,
         identity::Question question, base::Duration time_left, std::function<void()> on_end);

  bool ended() const { return !stream_; }

 private:
  void on_ready() override;
  bool read_head();
  void read_body();
  void deliver();
  void fail(identity::Silence why, std::string_view cause);
  void end();
  void warn(std::string_view cause) const;

  upstream::Pool& pool_;
  identity::Directory& directory_;
  identity::Question question_;
  http::RequestHead request_;
  std::function<void()> on_end_;
  net::Alarm alarm_;
  upstream::Lease stream_;
  std::string body_;
  int interim_heads_ = 0;
  bool has_head_ = false;
  bool delivered_ = false;
};

}  // namespace penstock::lookup
