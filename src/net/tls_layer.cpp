#include "tls_layer.hpp"

#include <limits>
#include <new>

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "penstock/base/error.hpp"

namespace penstock::net {
namespace {

constexpr std::size_t record_size = SSL3_RT_MAX_PLAIN_LENGTH;
constexpr std::size_t record_overhead = 64;
constexpr std::size_t most_per_write = 5 * record_size;
// Reading can call for alerts, which a peer that never reads must not pile up.
constexpr std::size_t most_unsent = 4 * most_per_write;

// Records that hold no data must not keep the loop from its other connections.
constexpr int most_link_reads = 16;

constexpr int cut_off = std::numeric_limits<int>::max();

// Positive values are OpenSSL's error codes, negative ones its results of verification.
class TlsCategory final : public std::error_category {
 public:
  const char* name() const noexcept override { return "tls"; }
  std::string message(int value) const override {
    if (value == cut_off) {
      return "the connection was closed without ending TLS";
    }
    if (value < 0) {
      return std::string("the certificate is not trusted: ") +
             X509_verify_cert_error_string(-value);
    }
    const char* reason = ERR_reason_error_string(value);
    return std::string("TLS failed: ") + (reason == nullptr ? "unknown cause" : reason);
  }
};

std::error_code tls_error(long value) {
  static const TlsCategory category;
  return {static_cast<int>(value), category};
}

std::error_code last_error(const SSL& session) {
  if (const long verdict = SSL_get_verify_result(&session); verdict != X509_V_OK) {
    return tls_error(-verdict);
  }
  const unsigned long code = ERR_peek_error();
  return code == 0 || ERR_SYSTEM_ERROR(code) ? std::make_error_code(std::errc::protocol_error)
                                             : tls_error(static_cast<long>(code));
}

std::string answer_to_plain_http() {
  constexpr std::string_view body = "This port speaks HTTPS, but the request was plain HTTP.\n";
  return fmt::format(
      "HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\nContent-Length: {}\r\n"
      "Connection: close\r\n\r\n{}",
      body.size(), body);
}

}  // namespace

void FreeTls::operator()(SSL_CTX* context) const {
  SSL_CTX_free(context);
}

void FreeTls::operator()(SSL* session) const {
  SSL_free(session);
}

TlsContext make_tls_context() {
  TlsContext context(SSL_CTX_new(TLS_method()));
  if (!context || SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION) != 1) {
    throw base::Error("OpenSSL cannot be set up");
  }
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_read_ahead(context.get(), 1);
  return context;
}

TlsLayer::TlsLayer(Link& link, TlsSession client_session) : link_(link) {
  attach(std::move(client_session));
}

TlsLayer::TlsLayer(Link& link, std::shared_ptr<const TlsServer> server)
    : link_(link), server_(std::move(server)) {}

void TlsLayer::attach(TlsSession session) {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "link");
    BIO_meth_set_read_ex(made, on_read);
    BIO_meth_set_write_ex(made, on_write);
    BIO_meth_set_ctrl(made, [](BIO* /*bio*/, int command, long /*number*/, void* /*pointer*/) {
      return command == BIO_CTRL_FLUSH ? 1L : 0L;
    });
    return made;
  }();
  BIO* bio = BIO_new(method);
  if (bio == nullptr) {
    throw std::bad_alloc();
  }
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  session_ = std::move(session);
  SSL_set_bio(session_.get(), bio, bio);
}

// OpenSSL never hears that the link has ended, or it would refuse to write to a half-closed one.
int TlsLayer::on_read(BIO* bio, char* data, std::size_t size, std::size_t* done) {
  TlsLayer& self = *static_cast<TlsLayer*>(BIO_get_data(bio));
  Link& link = self.link_;
  const bool has_turn = !self.established_ || self.link_reads_++ < most_link_reads;
  const Transfer transfer =
      has_turn && (link.has_input || link.error) ? link.read({data, size}) : Transfer{Io::blocked};
  self.link_input_ = transfer.result;
  *done = transfer.size;
  BIO_clear_retry_flags(bio);
  if (transfer.result != Io::ok) {
    BIO_set_retry_read(bio);
  }
  return transfer.result == Io::ok ? 1 : 0;
}

int TlsLayer::on_write(BIO* bio, const char* data, std::size_t size, std::size_t* done) {
  Buffer& sealed = static_cast<TlsLayer*>(BIO_get_data(bio))->sealed_;
  if (sealed.size() > most_unsent) {
    return 0;
  }
  sealed.append({data, size});
  *done = size;
  return 1;
}

Io TlsLayer::fail(std::error_code cause) {
  // The alert that says why.
  flush();
  broken_ = true;
  link_.fail(cause);
  return Io::failed;
}

Io TlsLayer::outcome(int returned) {
  switch (SSL_get_error(session_.get(), returned)) {
    case SSL_ERROR_NONE:
      return Io::ok;
    case SSL_ERROR_ZERO_RETURN:
      link_.peer_closed = link_.has_input = true;
      return established_ ? Io::ended : fail(tls_error(cut_off));
    case SSL_ERROR_WANT_READ:
      // A request shows by itself whether it is whole, but an answer may run until the close.
      if (link_input_ == Io::ended && !(server_ && established_)) {
        return fail(tls_error(cut_off));
      }
      return link_input_ == Io::ok ? Io::blocked : link_input_;
    default:
      return fail(last_error(*session_));
  }
}

// A session is large, so a connection gets none before it has sent something.
Io TlsLayer::await_hello() {
  char first = 0;
  if (const Io peeked = link_.read({&first, 1}, MSG_PEEK).result; peeked != Io::ok) {
    return peeked;
  }
  if (first >= 'A' && first <= 'Z') {
    // Closing on unread bytes could reset the answer away.
    Buffer request;
    link_.read(request.prepare(most_per_write));
    sealed_.append(answer_to_plain_http());
    return fail(tls_error(static_cast<long>(ERR_PACK(ERR_LIB_SSL, 0, SSL_R_HTTP_REQUEST))));
  }
  attach(server_->new_session());
  return Io::ok;
}

Io TlsLayer::handshake() {
  if (broken_) {
    return Io::failed;
  }
  if (const Io hello = session_ ? Io::ok : await_hello(); hello != Io::ok) {
    return hello;
  }
  // SSL_get_error reads the thread's error queue, which others use too.
  ERR_clear_error();
  const Io result = outcome(SSL_do_handshake(session_.get()));
  established_ = result == Io::ok;
  holds_input_ = established_ && is_mid_record();
  flush();
  return result;
}

Transfer TlsLayer::read(std::span<char> space) {
  if (const Io ready = established_ && !broken_ ? Io::ok : handshake(); ready != Io::ok) {
    return {ready};
  }
  ERR_clear_error();
  link_reads_ = 0;
  Io result = Io::ok;
  std::size_t total = 0;
  do {
    std::size_t size = 0;
    result = outcome(SSL_read_ex(session_.get(), &space[total], space.size() - total, &size));
    total += size;
    holds_input_ = result == Io::ok && is_mid_record();
  } while (result == Io::ok && total < space.size() && (holds_input_ || link_.has_input));
  flush();
  // An end or a failure behind these bytes is found again by the next read.
  return {total > 0 ? Io::ok : result, total};
}

std::size_t TlsLayer::seal_record(std::string_view& first, std::string_view& second) {
  if (first.empty()) {
    std::swap(first, second);
  }
  std::string_view plain = first.substr(0, record_size);
  first.remove_prefix(plain.size());
  Buffer joined;
  if (plain.size() < record_size && !second.empty()) {
    const std::string_view filling = second.substr(0, record_size - plain.size());
    second.remove_prefix(filling.size());
    joined.prepare(record_size);
    joined.append(plain);
    joined.append(filling);
    plain = joined.view();
  }
  std::size_t size = 0;
  if (SSL_write_ex(session_.get(), plain.data(), plain.size(), &size) != 1) {
    fail(last_error(*session_));
  }
  return size;
}

Transfer TlsLayer::write(std::string_view first, std::string_view second) {
  Transfer total{established_ ? flush() : Io::blocked};
  const std::size_t all = first.size() + second.size();
  while (total.result == Io::ok && total.size < all) {
    const std::size_t batch = std::min(all - total.size, most_per_write);
    sealed_.prepare(batch + (batch / record_size + 1) * record_overhead);
    for (const std::size_t end = total.size + batch; total.size < end && !broken_;) {
      total.size += seal_record(first, second);
    }
    total.result = flush();
  }
  return total;
}

Io TlsLayer::flush() {
  if (!sealed_.empty() && link_.has_room && !link_.error) {
    sealed_.consume(link_.write(sealed_.view()).size);
    sealed_.shrink();
  }
  if (link_.error) {
    return Io::failed;
  }
  if (sealed_.empty() && std::exchange(finishing_, false)) {
    shutdown(link_.descriptor.get(), SHUT_WR);
  }
  return sealed_.empty() ? Io::ok : Io::blocked;
}

void TlsLayer::say_goodbye() {
  if (established_ && !link_.error && (SSL_get_shutdown(session_.get()) & SSL_SENT_SHUTDOWN) == 0) {
    SSL_shutdown(session_.get());
    flush();
  }
}

void TlsLayer::finish_writing() {
  say_goodbye();
  finishing_ = true;
  flush();
}

bool TlsLayer::is_mid_record() const {
  return session_ && SSL_has_pending(session_.get()) == 1;
}

std::string_view TlsLayer::protocol() const {
  const unsigned char* name = nullptr;
  unsigned size = 0;
  if (established_) {
    SSL_get0_alpn_selected(session_.get(), &name, &size);
  }
  return {reinterpret_cast<const char*>(name), size};
}

}  // namespace penstock::net
