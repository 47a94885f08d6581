#include <map>
#include <mutex>
#include <new>

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "penstock/base/error.hpp"
#include "penstock/http/address.hpp"
#include "tls_layer.hpp"

namespace penstock::net {
namespace {

constexpr std::size_t most_hosts_remembered = 1024;

using Ticket =
    std::unique_ptr<SSL_SESSION, decltype([](SSL_SESSION* ticket) { SSL_SESSION_free(ticket); })>;

// The latest ticket from each host. It belongs to a context, which its sessions keep alive.
struct Tickets {
  static int index() {
    static const int index = SSL_CTX_get_ex_new_index(
        0, nullptr, nullptr, nullptr,
        [](void* /*context*/, void* tickets, CRYPTO_EX_DATA* /*all*/, int /*index*/,
           long /*number*/, void* /*pointer*/) { delete static_cast<Tickets*>(tickets); });
    return index;
  }
  static Tickets& of(const SSL* session) {
    return *static_cast<Tickets*>(SSL_CTX_get_ex_data(SSL_get_SSL_CTX(session), index()));
  }

  std::mutex mutex;
  std::map<std::string, Ticket> by_host;
};

// Tickets are copied in and out, because OpenSSL spoils one that a connection has used.
int keep_ticket(SSL* session, SSL_SESSION* ticket) {
  if (auto* slot = static_cast<Ticket*>(SSL_get_app_data(session))) {
    const std::lock_guard lock(Tickets::of(session).mutex);
    slot->reset(SSL_SESSION_dup(ticket));
  }
  return 0;
}

void offer_ticket(SSL* session, const std::string& host) {
  Tickets& tickets = Tickets::of(session);
  const std::lock_guard lock(tickets.mutex);
  if (tickets.by_host.size() < most_hosts_remembered || tickets.by_host.contains(host)) {
    Ticket& slot = tickets.by_host[host];
    SSL_set_app_data(session, &slot);
    if (slot) {
      SSL_set_session(session, Ticket(SSL_SESSION_dup(slot.get())).get());
    }
  }
}

void trust(SSL_CTX* context, const std::string& pem) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> text(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  X509_STORE* store = SSL_CTX_get_cert_store(context);
  std::size_t count = 0;
  ERR_clear_error();
  for (; X509* authority = PEM_read_bio_X509_AUX(text.get(), nullptr, nullptr, nullptr); ++count) {
    X509_STORE_add_cert(store, authority);
    X509_free(authority);
  }
  if (count == 0 || ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    throw base::Error("the authorities are not certificates in PEM form");
  }
  // Whatever is named is trusted, even if it is no root.
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
}

}  // namespace

TlsClient::TlsClient(const TlsClientOptions& options) : context_(make_tls_context()) {
  SSL_CTX* context = context_.get();
  if (options.authorities.empty()) {
    SSL_CTX_set_default_verify_paths(context);
  } else {
    trust(context, options.authorities);
  }
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);

  std::vector<unsigned char> protocols;
  for (const std::string& name : options.protocols) {
    protocols.push_back(static_cast<unsigned char>(name.size()));
    protocols.insert(protocols.end(), name.begin(), name.end());
  }
  SSL_CTX_set_alpn_protos(context, protocols.data(), static_cast<unsigned>(protocols.size()));

  SSL_CTX_set_ex_data(context, Tickets::index(), new Tickets);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
  SSL_CTX_sess_set_new_cb(context, keep_ticket);
}

TlsSession TlsClient::session_for(const std::string& host) const {
  // Neither SNI nor a certificate has the final dot of an absolute name.
  const std::string name =
      host.size() > 1 && host.ends_with('.') ? host.substr(0, host.size() - 1) : host;
  TlsSession session(SSL_new(context_.get()));
  if (!session || SSL_set1_host(session.get(), name.c_str()) != 1) {
    throw std::bad_alloc();
  }
  SSL_set_hostflags(session.get(), X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  if (!http::Address::parse(name)) {
    SSL_set_tlsext_host_name(session.get(), name.c_str());
  }
  offer_ticket(session.get(), name);
  SSL_set_connect_state(session.get());
  return session;
}

}  // namespace penstock::net
