#pragma once

#include <memory>

#include "link.hpp"
#include "penstock/net/buffer.hpp"
#include "penstock/net/tls.hpp"

struct bio_st;

namespace penstock::net {

// TLS over a link. OpenSSL makes no system call itself: its records gather here, and leave
// together.
class TlsLayer {
 public:
  TlsLayer(Link& link, TlsSession client_session);
  TlsLayer(Link& link, std::shared_ptr<const TlsServer> server);
  TlsLayer(const TlsLayer&) = delete;
  TlsLayer& operator=(const TlsLayer&) = delete;

  Io handshake();
  // Begins with the handshake, if that is still to do. It may be blocked though the link has input.
  Transfer read(std::span<char> space);
  // Bytes count as written once they are sealed, though they may have to wait for `flush`.
  Transfer write(std::string_view first, std::string_view second);
  Io flush();
  // Tells the peer that it has had everything, then ends the link's output.
  void finish_writing();
  // The same, for a link that is about to be closed.
  void say_goodbye();

  // Whether `read` has something to give even if the link has not.
  bool holds_input() const { return holds_input_; }
  // Whether a part of a record has come.
  bool is_mid_record() const;
  std::string_view protocol() const;

 private:
  static int on_read(bio_st* bio, char* data, std::size_t size, std::size_t* done);
  static int on_write(bio_st* bio, const char* data, std::size_t size, std::size_t* done);

  void attach(TlsSession session);
  Io await_hello();
  Io outcome(int returned);
  Io fail(std::error_code cause);
  std::size_t seal_record(std::string_view& first, std::string_view& second);

  Link& link_;
  std::shared_ptr<const TlsServer> server_;
  TlsSession session_;
  Buffer sealed_;
  int link_reads_ = 0;
  // How the link's last read went.
  Io link_input_ = Io::blocked;
  bool established_ = false;
  bool broken_ = false;
  bool holds_input_ = false;
  bool finishing_ = false;
};

// With the settings that clients and servers share. Throws base::Error.
TlsContext make_tls_context();

}  // namespace penstock::net
