#include <chrono>
#include <map>
#include <mutex>
#include <new>

#include <openssl/ssl.h>

#include "penstock/base/text.hpp"
#include "tls_layer.hpp"

namespace penstock::net {
namespace {

using namespace std::literals;

// A context has one key for its tickets, and whoever steals it can read what they resumed.
constexpr auto life_of_a_context = 24h;
constexpr std::string_view protocols = "\x02h2\x08http/1.1\x08http/1.0";

// Certificates by name. A name has at most one for each kind of key, and OpenSSL picks among those.
class Catalogue {
 public:
  using Choice = std::vector<const base::Certificate*>;

  explicit Catalogue(std::vector<base::Certificate> all) : all_(std::move(all)) {
    for (const base::Certificate& certificate : all_) {
      for (const std::string& name : certificate.names) {
        add(by_name_[name], certificate);
      }
      if (certificate.names == all_.front().names) {
        add(fallback_, certificate);
      }
    }
  }

  const Choice& find(std::string name) const {
    auto found = by_name_.find(name);
    if (const std::size_t dot = name.find('.'); found == by_name_.end() && dot < name.size()) {
      found = by_name_.find(name.replace(0, dot, "*"));
    }
    return found == by_name_.end() ? fallback_ : found->second;
  }

 private:
  static void add(Choice& choice, const base::Certificate& certificate) {
    const auto kind = [](const base::Certificate* of) {
      return EVP_PKEY_get_base_id(of->key.get());
    };
    if (std::ranges::count(choice, kind(&certificate), kind) == 0) {
      choice.push_back(&certificate);
    }
  }

  std::vector<base::Certificate> all_;
  std::map<std::string, Choice> by_name_;
  Choice fallback_;
};

bool present(SSL* session, const base::Certificate& certificate) {
  const auto add_to_chain = [session](const std::shared_ptr<X509>& issuer) {
    return SSL_add1_chain_cert(session, issuer.get()) == 1;
  };
  return SSL_use_cert_and_key(session, certificate.chain.front().get(), certificate.key.get(),
                              nullptr, 1) == 1 &&
         std::all_of(certificate.chain.begin() + 1, certificate.chain.end(), add_to_chain);
}

int choose_protocol(SSL* /*session*/, const unsigned char** chosen, unsigned char* size,
                    const unsigned char* offered, unsigned offered_size, void* /*unused*/) {
  const int result = SSL_select_next_proto(const_cast<unsigned char**>(chosen), size,
                                           reinterpret_cast<const unsigned char*>(protocols.data()),
                                           protocols.size(), offered, offered_size);
  return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

int acknowledge_name(SSL* /*session*/, int* /*alert*/, void* /*unused*/) {
  return SSL_TLSEXT_ERR_OK;
}

}  // namespace

struct TlsServer::State {
  static int choose_certificate(SSL* session, void* state) {
    const std::shared_ptr<const Catalogue> current =
        static_cast<State*>(state)->current_catalogue();
    const char* name = SSL_get_servername(session, TLSEXT_NAMETYPE_host_name);
    const auto use = [session](const base::Certificate* one) { return present(session, *one); };
    return std::ranges::all_of(current->find(base::to_lower(name == nullptr ? "" : name)), use) ? 1
                                                                                                : 0;
  }

  std::shared_ptr<const Catalogue> current_catalogue() {
    const std::lock_guard lock(mutex);
    return catalogue;
  }

  void renew_context() {
    context = make_tls_context();
    renew_at = std::chrono::steady_clock::now() + life_of_a_context;
    SSL_CTX* made = context.get();
    // The level that the config holds certificates to.
    SSL_CTX_set_security_level(made, 2);
    SSL_CTX_set_cipher_list(made, "ECDHE+AES128+AESGCM:ECDHE+AESGCM:ECDHE+CHACHA20");
    SSL_CTX_set_ciphersuites(
        made, "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256");
    SSL_CTX_set_options(made, SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_PRIORITIZE_CHACHA);
    SSL_CTX_set_mode(made, SSL_MODE_NO_AUTO_CHAIN);
    // Clients hold the tickets, so resumption takes no memory here.
    SSL_CTX_set_session_cache_mode(made, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(made, 1);
    SSL_CTX_set_cert_cb(made, choose_certificate, this);
    SSL_CTX_set_tlsext_servername_callback(made, acknowledge_name);
    SSL_CTX_set_alpn_select_cb(made, choose_protocol, nullptr);
  }

  std::mutex mutex;
  std::shared_ptr<const Catalogue> catalogue;
  TlsContext context;
  std::chrono::steady_clock::time_point renew_at;
};

TlsServer::TlsServer(std::vector<base::Certificate> certificates)
    : state_(std::make_unique<State>()) {
  state_->renew_context();
  replace_certificates(std::move(certificates));
}

TlsServer::~TlsServer() = default;

void TlsServer::replace_certificates(std::vector<base::Certificate> certificates) {
  auto catalogue = std::make_shared<const Catalogue>(std::move(certificates));
  const std::lock_guard lock(state_->mutex);
  state_->catalogue.swap(catalogue);
}

TlsSession TlsServer::new_session() const {
  const std::lock_guard lock(state_->mutex);
  if (std::chrono::steady_clock::now() >= state_->renew_at) {
    state_->renew_context();
  }
  TlsSession session(SSL_new(state_->context.get()));
  if (!session) {
    throw std::bad_alloc();
  }
  SSL_set_accept_state(session.get());
  return session;
}

}  // namespace penstock::net
