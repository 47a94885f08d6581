#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <memory>

#include <openssl/ssl.h>

#include "support/fixture.hpp"

namespace penstock::support {

// Either end of a TLS connection, which blocks, and checks nothing of its peer.
class TlsPeer {
 public:
  using Context = std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)>;

  static Context new_context() { return {SSL_CTX_new(TLS_method()), SSL_CTX_free}; }

  explicit TlsPeer(Connection connection, const Context& context = new_context())
      : connection_(std::move(connection)), session_(SSL_new(context.get()), SSL_free) {
    std::signal(SIGPIPE, SIG_IGN);
    const timeval wait{.tv_sec = patience.count() / 1000};
    setsockopt(connection_.descriptor(), SOL_SOCKET, SO_RCVTIMEO, &wait, sizeof(wait));
    SSL_set_fd(session(), connection_.descriptor());
    if (SSL_CTX_get0_certificate(context.get()) == nullptr) {
      SSL_set_connect_state(session());
    } else {
      SSL_set_accept_state(session());
    }
  }

  SSL* session() const { return session_.get(); }
  Connection& connection() { return connection_; }

  bool send(std::string_view bytes) const {
    return SSL_write(session(), bytes.data(), static_cast<int>(bytes.size())) > 0;
  }
  // What one record holds. Empty at the end.
  std::string read_record() const {
    std::array<char, 16384> bytes{};
    std::size_t size = 0;
    SSL_read_ex(session(), bytes.data(), bytes.size(), &size);
    return {bytes.data(), size};
  }
  std::string read_to_end() const {
    std::string all;
    for (std::string more = read_record(); !more.empty(); more = read_record()) {
      all += more;
    }
    return all;
  }
  bool got_close_notify() const {
    return (SSL_get_shutdown(session()) & SSL_RECEIVED_SHUTDOWN) != 0;
  }

 private:
  Connection connection_;
  std::unique_ptr<SSL, decltype(&SSL_free)> session_;
};

// A listening socket on a free port.
struct Door {
  Door() {
    sockaddr_in address{};
    socklen_t size = sizeof(address);
    getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size);
    port = ntohs(address.sin_port);
    listen(socket.get(), 1);
  }

  Descriptor socket = bound_socket("127.0.0.1", 0);
  std::uint16_t port = 0;
};

class EdgeTest : public ProxyTest {
 protected:
  static constexpr const char* ecdsa = "ec -pkeyopt ec_paramgen_curve:P-256";

  // Runs it in the folder, and returns all that it printed.
  std::string shell(const std::string& script) const {
    folder.write("script", script);
    const std::string command =
        "cd " + folder.path() +
        " && PATH=$PATH:/usr/sbin timeout 30 sh script >said 2>&1 </dev/null";
    const int status = std::system(command.c_str());
    return folder.read("said") + (status == 0 ? "" : "\n(it failed)");
  }

  // Writes NAME.crt and NAME.key, with NAME as the subject, and returns them as a `tls` setting.
  std::string certify(const std::string& name, const std::string& host = "localhost",
                      const std::string& key = ecdsa, const std::string& issuer = "") const {
    shell("openssl req -x509 -nodes -days 2 -newkey " + key + " -subj /CN=" + name +
          " -addext 'subjectAltName=DNS:" + host + "' -out " + name + ".crt -keyout " + name +
          ".key" + (issuer.empty() ? "" : " -CA " + issuer + ".crt -CAkey " + issuer + ".key"));
    return "{cert_file: " + name + ".crt, key_file: " + name + ".key}";
  }

  static std::string listen(const std::string& options) {
    return "listen: {address: '127.0.0.1:0', " + options + "}\n";
  }

  std::string port() const { return std::to_string(penstock->port()); }

  void await_log(const std::string& text) const {
    wait_until(text, [&] { return penstock->errors().find(text) != std::string::npos; });
  }
};

// Bytes in which a lost, repeated or misplaced piece shows.
inline std::string numbered_bytes(std::size_t size) {
  std::string bytes;
  while (bytes.size() < size) {
    bytes += std::to_string(bytes.size()) + ' ';
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace penstock::support
