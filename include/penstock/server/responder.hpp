#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "penstock/server/acceptor.hpp"
#include "penstock/server/server.hpp"

namespace penstock::server {

// Its views are of constant text.
struct Response {
  int status = 200;
  std::string_view content_type;
  std::string body;
  std::vector<http::Field> fields;
};

// Call it on the responder's loop, at once or later. It does nothing if the client has gone.
using Reply = std::function<void(Response)>;
// Gets the request's whole body. By then its head may be gone.
using Deferred = std::function<void(const std::string& body, const Reply& reply)>;
using Handling = std::variant<Response, Deferred>;

// A small HTTP server. A request is answered from its head, or else its body is read first.
class Responder final : private Handler {
 public:
  using Respond = std::function<Handling(const http::RequestHead&)>;
  // Words the responder's own refusals.
  using Refuse = std::function<Response(int status, std::string_view why)>;

  static constexpr std::size_t largest_body = std::size_t{256} << 10;
  // For a deferred answer.
  static constexpr std::chrono::seconds longest_wait{60};

  static Response plain(int status, std::string_view line);

  // Throws base::Error if it cannot listen.
  Responder(net::Loop& loop, const http::HostPort& place, Respond respond, Refuse refuse = plain);
  ~Responder();

  const http::HostPort& place() const { return acceptor_.places().front(); }

 private:
  class Answer;
  Exchange& begin(Stream& stream) override;

  Respond respond_;
  Refuse refuse_;
  Server server_;
  Acceptor acceptor_;
};

}  // namespace penstock::server
