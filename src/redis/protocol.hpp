#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "penstock/http/authority.hpp"
#include "penstock/redis/client.hpp"

struct redisReader;

namespace penstock::redis {

// The bytes of the command that these runs of words make up.
std::string format_command(std::initializer_list<Client::Words> parts);
// The same call as this EVALSHA, for a server that may not have the script.
std::string with_source(std::string call, const Script& script);

class Reader {
 public:
  Reader();

  void feed(std::string_view bytes);
  // The next whole reply, which lasts until the next call.
  std::optional<Reply> next();
  // The bytes were not replies, or one was beyond all reason.
  bool failed() const;

 private:
  struct Free {
    void operator()(redisReader* reader) const;
    void operator()(redisReply* reply) const;
  };

  std::unique_ptr<redisReader, Free> reader_;
  std::unique_ptr<redisReply, Free> reply_;
  std::size_t fed_since_reply_ = 0;
};

// The first word of an error, or no text for any other reply.
std::string_view error_code(Reply reply);
// Whether the server has turned a command away because it is in no state to run any.
bool shows_unfit_server(Reply reply);

// A server as `teller` names it, which leaves out a host that is its own.
std::optional<http::HostPort> announced_place(std::string_view host, std::int64_t port,
                                              const http::HostPort& teller);
// Where a MOVED or an ASK points.
std::optional<http::HostPort> redirection_target(Reply reply, const http::HostPort& teller);

}  // namespace penstock::redis
