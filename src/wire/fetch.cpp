#include "penstock/wire/fetch.hpp"

#include <fmt/core.h>

#include "penstock/base/error.hpp"
#include "penstock/base/units.hpp"
#include "penstock/net/channel.hpp"
#include "penstock/wire/http1_duplex.hpp"

namespace penstock::wire {
namespace {

using net::Io;

// One try at one address, on a loop of its own.
class Attempt final : private net::Watcher {
 public:
  Attempt(const http::Url& url, std::uint64_t largest_body, const Sent& sent)
      : limits_{.body_size = largest_body} {
    http::RequestHead head;
    head.method = sent.method;
    head.target = url.target;
    head.fields.add("Accept", "application/json, */*");
    head.fields.add("Connection", "close");
    for (const http::OwnedField& field : sent.fields) {
      head.fields.add(field.name, field.value);
    }
    if (!head.fields.has(http::FieldId::user_agent)) {
      head.fields.add("User-Agent", "penstock");
    }
    head.has_body = !sent.body.empty();
    if (sent.method != "GET") {
      head.content_length = sent.body.size();
    }
    write_request_head(channel_.output(), head, url.authority());
    channel_.output().append(sent.body);
    duplex_.attach(channel_);
    duplex_.reader().start(limits_);
  }

  Fetched run(const net::Endpoint& endpoint, net::TlsSession tls, base::Duration timeout) {
    net::Alarm alarm(loop_, [this] { loop_.stop(); });
    alarm.ring_in(timeout);
    channel_.socket().connect(loop_, endpoint, *this, std::move(tls));
    loop_.run();
    if (result_ == Io::blocked) {
      throw base::Error(fmt::format("no answer within {}", base::format_duration(timeout)));
    }
    if (result_ == Io::failed) {
      throw base::Error(cause());
    }
    return std::move(fetched_);
  }

  bool has_sent_anything() const { return channel_.progress() != 0; }

 private:
  void on_ready() override {
    channel_.flush();
    result_ = read();
    if (result_ != Io::blocked) {
      loop_.stop();
    }
  }

  Io read() {
    while (fetched_.status == 0) {
      if (const Io result = duplex_.read_head(); result != Io::ok) {
        return result == Io::blocked ? result : Io::failed;
      }
      if (duplex_.reader().head().interim()) {
        duplex_.reader().start(limits_);
      } else {
        fetched_.status = duplex_.reader().head().status;
      }
    }
    Piece piece = duplex_.read_body();
    for (; piece.result == Io::ok; piece = duplex_.read_body()) {
      fetched_.body += piece.bytes;
    }
    return piece.result;
  }

  std::string cause() const {
    if (const auto problem = duplex_.reader().problem()) {
      return fmt::format("the answer is unusable. {}", problem->detail);
    }
    const std::error_code error = channel_.socket().error();
    return error ? error.message() : "the server closed the connection without an answer";
  }

  ReadLimits limits_;
  net::Loop loop_;
  net::Channel channel_;
  Http1Duplex<http::ResponseHead> duplex_;
  Fetched fetched_;
  Io result_ = Io::blocked;
};

}  // namespace

Fetched fetch(const http::Url& url, base::Duration timeout, std::uint64_t largest_body,
              const Sent& sent) {
  const net::Resolution resolution = net::resolve(url.server);
  std::string cause = resolution.error;
  for (const net::Endpoint& endpoint : resolution.endpoints) {
    Attempt attempt(url, largest_body, sent);
    try {
      return attempt.run(
          endpoint, url.secure ? net::TlsClient().session_for(url.server.host) : nullptr, timeout);
    } catch (const base::Error& error) {
      if (sent.method != "GET" && attempt.has_sent_anything()) {
        throw;
      }
      // That one family has no listener says less than how the other failed.
      if (cause.empty() || cause == std::system_category().message(ECONNREFUSED)) {
        cause = error.what();
      }
    }
  }
  throw base::Error(cause);
}

}  // namespace penstock::wire
