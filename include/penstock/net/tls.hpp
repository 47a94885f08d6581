#pragma once

#include <memory>
#include <string>
#include <vector>

#include "penstock/base/certificate.hpp"

struct ssl_ctx_st;
struct ssl_st;

// TLS 1.2 and 1.3. All threads may share a client or a server, and its sessions may outlive it.
namespace penstock::net {

struct FreeTls {
  void operator()(ssl_ctx_st* context) const;
  void operator()(ssl_st* session) const;
};

using TlsContext = std::unique_ptr<ssl_ctx_st, FreeTls>;
using TlsSession = std::unique_ptr<ssl_st, FreeTls>;

struct TlsClientOptions {
  // PEM text. If empty, the system's authorities are trusted, or those in $SSL_CERT_FILE.
  std::string authorities;
  // Offered by ALPN, the favourite first.
  std::vector<std::string> protocols;
};

// Makes sessions that verify the server, and that resume the last one with the same host.
class TlsClient {
 public:
  // Throws base::Error. Reading the system's authorities takes tens of milliseconds.
  explicit TlsClient(const TlsClientOptions& options = {});

  // The certificate must be for `host`, a name or an address.
  TlsSession session_for(const std::string& host) const;

 private:
  TlsContext context_;
};

// Makes sessions that offer HTTP/2 and HTTP/1.1, and choose a certificate by SNI. The first one is
// for clients that ask for no known name.
class TlsServer {
 public:
  // Throws base::Error.
  explicit TlsServer(std::vector<base::Certificate> certificates);
  ~TlsServer();

  // For later handshakes. Earlier sessions can still be resumed.
  void replace_certificates(std::vector<base::Certificate> certificates);
  // The server must live until the session's handshake has ended.
  TlsSession new_session() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace penstock::net
