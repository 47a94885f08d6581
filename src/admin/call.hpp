#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "penstock/admin/api.hpp"
#include "penstock/admin/json.hpp"
#include "penstock/base/error.hpp"
#include "penstock/identity/json.hpp"

namespace penstock::admin {

// A failure with a status of its own. Any other base::Error is the caller's mistake: 400.
class Refused : public base::Error {
 public:
  Refused(int code, const std::string& why) : base::Error(why), status(code) {}

  int status;
};

server::Response success(const Json& body);
server::Response failure(int status, std::string_view why);
// For the exception that is being handled.
server::Response current_failure();

// The members of a query, or of a body that is a JSON object. Everything here throws base::Error.
class Arguments {
 public:
  static Arguments of_query(std::string_view query);
  static Arguments of_body(std::string_view body);

  // Refuses all others, since a misspelt name must not silently do something else.
  void allow(std::initializer_list<std::string_view> names) const;
  std::optional<std::string> text(std::string_view name) const;
  std::string required_text(std::string_view name) const;
  std::vector<std::string> texts(std::string_view name) const;
  // The first word if it is absent.
  std::string_view choice(std::string_view name,
                          std::initializer_list<std::string_view> words) const;
  // How many rows are wanted.
  std::size_t limit() const;

 private:
  identity::Json object_;
};

// Does slow work in turn on a thread of its own, which starts with the first.
class Background {
 public:
  Background(net::Loop& home, std::size_t most_pending)
      : home_(home), most_pending_(most_pending) {}
  ~Background();

  // Replies on the home loop. Throws Refused if too much is waiting.
  void run(std::function<Json()> work, server::Reply reply);

 private:
  net::Loop& home_;
  std::size_t most_pending_;
  std::optional<net::Loop> loop_;
  std::thread thread_;
  std::size_t pending_ = 0;
};

// What all calls share.
struct Context {
  Context(net::Loop& home, Host& daemon) : loop(home), host(daemon), fleet(home) {}

  const Running& running() const { return *host.running(); }
  base::Moment now() const { return loop.clock().now(); }

  net::Loop& loop;
  Host& host;
  fleet::Member fleet;
  // Apart, so that a long preview does not hold up the dashboard's lists.
  Background trials{loop, 4};
  Background readings{loop, 32};
};

// One request that has passed the guards. Its handler replies once, or throws before it does.
struct Call {
  Context& context;
  Arguments arguments;
  server::Reply reply;
};

// In reports.cpp.
void get_status(const Call& call);
void post_reload(const Call& call);
void get_timeline(const Call& call);
void get_rules(const Call& call);
void get_upstreams(const Call& call);
void get_clients(const Call& call);
void get_refusals(const Call& call);

// In steering.cpp.
void get_quotas(const Call& call);
void show_key(const Call& call);
void reset_key(const Call& call);
void get_blocks(const Call& call);
void post_block(const Call& call);
void delete_block(const Call& call);
std::vector<engine::Block> blocks_in_force(const Context& context);
// Throws base::Error.
http::AddressRange read_range(std::string_view ip);

// In trials.cpp.
void post_explain(const Call& call);
void post_preview(const Call& call);

}  // namespace penstock::admin
