#pragma once

#include "penstock/net/channel.hpp"
#include "penstock/wire/duplex.hpp"
#include "penstock/wire/http1_reader.hpp"
#include "penstock/wire/http1_writer.hpp"

namespace penstock::wire {

// One HTTP/1.1 exchange on a channel, from either side. `Head` is the kind of head that it reads.
template <typename Head>
class Http1Duplex final : public Duplex {
 public:
  void attach(net::Channel& channel);
  Http1Reader<Head>& reader() { return reader_; }
  const Http1Reader<Head>& reader() const { return reader_; }

  // `ended` if the peer closed before the head was whole.
  net::Io read_head();
  // Follows the writing of a head.
  void begin_body(Framing framing) { framing_ = framing; }
  // `none` again once the body has ended.
  Framing framing() const { return framing_; }
  bool tunnelling() const { return tunnel_; }

  Piece read_body() override;
  http::Fields& trailers() override { return reader_.trailers(); }
  void pause_reading() override { channel_->input().shrink(); }
  bool has_room() const override { return channel_->has_room(); }
  void write_body(std::string_view bytes) override;
  void end_body(const http::Fields& trailers) override;
  net::Io flush() override;
  net::Transfer pass_body(Duplex& sink) override;
  net::Channel* bare_output() override;
  void begin_tunnel() override;
  std::uint32_t progress() const override { return channel_->progress(); }
  base::Duration since_last_delivery() const override {
    return channel_->socket().since_last_delivery();
  }

 private:
  Piece read_tunnel();

  net::Channel* channel_ = nullptr;
  Http1Reader<Head> reader_;
  Framing framing_ = Framing::none;
  bool tunnel_ = false;
  bool finish_after_flush_ = false;
};

}  // namespace penstock::wire
