#include "support/bridges.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <functional>
#include <future>
#include <list>
#include <mutex>

#include <openssl/ssl.h>

#include "support/http2.hpp"

namespace penstock::support {
namespace {

struct Listener {
  Listener() { checked(listen(socket.get(), 1024), "listen"); }

  std::uint16_t port() const {
    sockaddr_in address{};
    socklen_t size = sizeof address;
    checked(getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
    return ntohs(address.sin_port);
  }
  Connection accept() const {
    return Connection(
        Descriptor(checked(accept4(socket.get(), nullptr, nullptr, SOCK_CLOEXEC), "accept")));
  }

  Descriptor socket = bound_socket("127.0.0.1", 0);
};

// A bridge ends when either of its sides does, which the test sees on its own connection.
template <typename Work>
bool succeeds(Work work) {
  try {
    work();
    return true;
  } catch (const TimedOut&) {
    // The test's own wait must run out first, or it would take this end for Penstock's doing.
    std::this_thread::sleep_for(patience / 3);
    return false;
  } catch (const std::runtime_error&) {
    return false;
  }
}

void cut(const Connection& connection) {
  shutdown(connection.descriptor(), SHUT_RDWR);
}

// Moves bytes between a clear connection and one that it encrypts.
class TlsRelay {
 public:
  TlsRelay(Connection& near, Connection& far, const std::string& alpn) : near_(near), far_(far) {
    const std::string offer = static_cast<char>(alpn.size()) + alpn;
    SSL_set_alpn_protos(tls_.get(), reinterpret_cast<const unsigned char*>(offer.data()),
                        static_cast<unsigned>(offer.size()));
    SSL_set_options(tls_.get(), SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_set_fd(tls_.get(), far.descriptor());
    SSL_set_connect_state(tls_.get());
    fcntl(far.descriptor(), F_SETFL, O_NONBLOCK);
  }

  void run(const std::stop_token& stop) {
    while (!stop.stop_requested() && !broken_ && !(near_ended_ && far_ended_)) {
      watched_ = {pollfd{.fd = near_.descriptor()}, pollfd{.fd = far_.descriptor()}};
      while (move_inward()) {
      }
      while (move_outward()) {
      }
      poll(watched_.data(), watched_.size(), 20);
      broken_ = broken_ || (watched_[0].revents & POLLERR) != 0;
    }
    if (broken_) {
      near_.reset();
      far_.reset();
    }
  }

 private:
  static constexpr int record_size = 16384;

  static void watch(pollfd& watched, short event, bool wanted) {
    watched.events = static_cast<short>(watched.events | (wanted ? event : 0));
  }

  // Returns the bytes that were moved, and notes what a blocked call waits for.
  int settle_tls(int result) {
    const int error = SSL_get_error(tls_.get(), result);
    watch(watched_[1], POLLIN, error == SSL_ERROR_WANT_READ);
    watch(watched_[1], POLLOUT, error == SSL_ERROR_WANT_WRITE);
    return error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE ? -EAGAIN : result;
  }

  bool move_inward() {
    if (inward_.empty() && !far_ended_) {
      const int size = settle_tls(SSL_read(tls_.get(), buffer_.data(), record_size));
      inward_.assign(buffer_.data(), std::max(size, 0));
      if (size <= 0 && size != -EAGAIN) {
        far_ended_ = true;
        broken_ = SSL_get_error(tls_.get(), size) != SSL_ERROR_ZERO_RETURN;
        shutdown(near_.descriptor(), broken_ ? SHUT_RD : SHUT_WR);
      }
    }
    if (inward_.empty()) {
      return false;
    }
    const ssize_t sent = send(near_.descriptor(), inward_.data(), inward_.size(), MSG_DONTWAIT);
    inward_.erase(0, std::max<ssize_t>(sent, 0));
    watch(watched_[0], POLLOUT, !inward_.empty());
    broken_ = broken_ || (sent < 0 && errno != EAGAIN);
    return inward_.empty();
  }

  bool move_outward() {
    if (outward_.empty() && !near_ended_) {
      const ssize_t size = recv(near_.descriptor(), buffer_.data(), buffer_.size(), MSG_DONTWAIT);
      outward_.assign(buffer_.data(), std::max<ssize_t>(size, 0));
      watch(watched_[0], POLLIN, size < 0);
      broken_ = broken_ || (size < 0 && errno != EAGAIN);
      if (size == 0) {
        near_ended_ = true;
        SSL_shutdown(tls_.get());
        shutdown(far_.descriptor(), SHUT_WR);
      }
    }
    if (outward_.empty()) {
      return false;
    }
    const int sent =
        settle_tls(SSL_write(tls_.get(), outward_.data(), static_cast<int>(outward_.size())));
    outward_.erase(0, std::max(sent, 0));
    // An answer may still be readable, in front of the reset.
    broken_ = broken_ || (sent <= 0 && sent != -EAGAIN && far_ended_);
    return sent > 0;
  }

  Connection& near_;
  Connection& far_;
  std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context_{SSL_CTX_new(TLS_client_method()),
                                                        SSL_CTX_free};
  std::unique_ptr<SSL, void (*)(SSL*)> tls_{SSL_new(context_.get()), SSL_free};
  std::array<pollfd, 2> watched_{};
  std::array<char, record_size> buffer_{};
  std::string inward_;
  std::string outward_;
  bool near_ended_ = false;
  bool far_ended_ = false;
  bool broken_ = false;
};

bool never_has_body(const Message& answer, const std::string& method) {
  return method == "HEAD" || answer.status < 200 || answer.status == 204 || answer.status == 304;
}

Fields block_of(const Message& head) {
  Fields block = head.status == 0 ? request_block(head.method, head.target)
                                  : Fields{{{":status", std::to_string(head.status)}}};
  for (const auto& [name, value] : head.fields.lines) {
    if (name == "Host") {
      block.lines.at(2).second = value;
    } else if (name != "Transfer-Encoding" && name != "Connection") {
      block.lines.emplace_back(name, value);
    }
  }
  return block;
}

std::string text_of(const Fields& fields) {
  std::string text;
  for (const auto& [name, value] : fields.lines) {
    text.append(name).append(": ").append(value).append("\r\n");
  }
  return text + "\r\n";
}

void body_to_http2(Connection& from, Http2& to, Http2::Stream stream) {
  for (std::string part; !(part = from.read_some_body(std::string::npos)).empty();) {
    to.send_body(stream, part);
  }
  to.end_body(stream, from.take_trailers());
}

// Returns whether it was a final message.
bool message_to_http1(Http2& from, Http2::Stream stream, const Http2::Head& head,
                      const std::string& method, Connection& to) {
  const bool request = head.status == 0;
  const bool has_body = request ? !head.ends_stream : !never_has_body(head, method);
  const bool in_chunks = has_body && !head.fields.has("content-length");
  to.send((request ? head.method + " " + head.target + " HTTP/1.1\r\n"
                   : "HTTP/1.1 " + std::to_string(head.status) + " Status\r\n") +
          (in_chunks ? chunked : "") + text_of(head.fields));
  for (std::string part; has_body && !(part = from.read_some_body(stream)).empty();) {
    to.send(in_chunks ? chunk(part) : part);
  }
  if (in_chunks) {
    to.send("0\r\n" + text_of(from.trailers(stream)));
  }
  return request || head.status >= 200;
}

void act_as_client(Connection& near, Http2& far) {
  const std::jthread watcher([&] {
    succeeds([&] { far.await_end(); });
    shutdown(near.descriptor(), SHUT_RD);
  });
  // Each answer waits for the one before it, as in HTTP/1.1.
  std::future<void> answers = std::async([] {});
  succeeds([&] {
    while (true) {
      const Message head = near.read_head();
      const bool has_body =
          head.fields.has("Transfer-Encoding") || head.fields.has("Content-Length");
      const Http2::Stream stream = far.open(block_of(head), has_body);
      answers = std::async(std::launch::async, [&, stream, head, last = std::move(answers)] {
        last.wait();
        if (!succeeds([&] {
              while (!message_to_http1(far, stream, far.read_head(stream), head.method, near)) {
              }
            })) {
          cut(near);
        }
      });
      // After an early answer the rest of a body is dropped.
      if (has_body && !succeeds([&] { body_to_http2(near, far, stream); })) {
        near.read_body();
      }
    }
  });
  far.close();
}

void act_as_server(Http2& far, Http2::Stream stream, Connection& near) {
  const Http2::Head request = far.read_head(stream);
  const std::jthread uploader([&] {
    succeeds([&] {
      message_to_http1(far, stream, request, request.method, near);
      far.await_close(stream);
    });
    if (far.is_closed(stream)) {
      cut(near);
    }
  });
  const bool answered = succeeds([&] {
    for (int status = 0; status < 200;) {
      const Message head = near.read_head();
      status = head.status;
      far.send_head(stream, block_of(head), !never_has_body(head, request.method));
      if (!never_has_body(head, request.method)) {
        body_to_http2(near, far, stream);
      }
    }
  });
  if (!answered) {
    far.reset(stream);
  }
}

}  // namespace

struct Bridges::State {
  // `interrupt` must make `work` return.
  void run(std::function<void(const std::stop_token&)> work, std::function<void()> interrupt) {
    const std::lock_guard lock(mutex);
    threads.emplace_back([work = std::move(work),
                          interrupt = std::move(interrupt)](const std::stop_token& stop) mutable {
      {
        const std::stop_callback on_stop(stop, interrupt);
        succeeds([&] { work(stop); });
      }
      // They hold the connections.
      work = nullptr;
      interrupt = nullptr;
    });
  }

  void serve(const std::shared_ptr<Http2>& far, std::uint16_t port) {
    while (true) {
      const Http2::Stream stream = far->accept();
      const auto near = std::make_shared<Connection>(Connection::to(port));
      run([=](const auto& /*stop*/) { act_as_server(*far, stream, *near); },
          [=] {
            cut(*near);
            far->close();
          });
    }
  }

  Listener near_ends;
  std::mutex mutex;
  std::list<std::jthread> threads;
};

Bridges::Bridges() : state_(std::make_unique<State>()) {
  // OpenSSL writes without MSG_NOSIGNAL.
  std::signal(SIGPIPE, SIG_IGN);
}

Bridges::~Bridges() {
  stop();
}

void Bridges::stop() {
  for (std::list<std::jthread> stopping{1}; !stopping.empty();) {
    for (std::jthread& thread : stopping) {
      thread.request_stop();
    }
    stopping.clear();
    const std::lock_guard lock(state_->mutex);
    stopping.swap(state_->threads);
  }
}

Connection Bridges::through_tls(Connection far, const std::string& alpn) {
  Connection client = Connection::to(state_->near_ends.port());
  const auto ends = std::make_shared<std::array<Connection, 2>>(
      std::array{state_->near_ends.accept(), std::move(far)});
  state_->run([=](const auto& stop) { TlsRelay((*ends)[0], (*ends)[1], alpn).run(stop); }, [] {});
  return client;
}

Connection Bridges::through_http2(Connection far) {
  Connection client = Connection::to(state_->near_ends.port());
  const auto near = std::make_shared<Connection>(state_->near_ends.accept());
  const auto peer = std::make_shared<Http2>(std::move(far));
  state_->run([=](const auto& /*stop*/) { act_as_client(*near, *peer); },
              [=] {
                cut(*near);
                peer->close();
              });
  return client;
}

std::uint16_t Bridges::http2_in_front_of(std::uint16_t port) {
  const auto listener = std::make_shared<Listener>();
  state_->run(
      [listener, port, state = state_.get()](const auto& /*stop*/) {
        while (true) {
          const auto far = std::make_shared<Http2>(listener->accept(), Http2::Role::server);
          state->run([=](const auto& /*stop*/) { state->serve(far, port); }, [=] { far->close(); });
        }
      },
      [listener] { shutdown(listener->socket.get(), SHUT_RDWR); });
  return listener->port();
}

}  // namespace penstock::support
