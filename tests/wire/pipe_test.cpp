#include "../../src/proxy/pipe.hpp"

#include <string>

#include <gtest/gtest.h>

namespace penstock::proxy {
namespace {

using net::Io;

// As a source it has its whole body at hand. As a sink it holds two bytes, and like an HTTP/2
// stream whose socket has just filled, it gets rid of them only at the second try.
class Peer final : public wire::Duplex {
 public:
  explicit Peer(std::string_view body = {}) : unread_(body) {}

  wire::Piece read_body() override {
    const std::string_view byte = unread_.substr(0, 1);
    unread_.remove_prefix(byte.size());
    return {byte.empty() ? Io::ended : Io::ok, byte};
  }
  http::Fields& trailers() override { return trailers_; }
  void pause_reading() override {}

  bool has_room() const override { return held_.size() < 2; }
  void write_body(std::string_view bytes) override { held_ += bytes; }
  void end_body(const http::Fields& /*trailers*/) override {}
  Io flush() override {
    owes_a_wake_up = !held_.empty() && !owes_a_wake_up;
    if (owes_a_wake_up) {
      return Io::blocked;
    }
    delivered += held_;
    held_.clear();
    return Io::ok;
  }

  void begin_tunnel() override {}
  std::uint32_t progress() const override { return 0; }
  base::Duration since_last_delivery() const override { return {}; }

  std::string delivered;
  bool owes_a_wake_up = false;

 private:
  std::string_view unread_;
  std::string held_;
  http::Fields trailers_;
};

TEST(Pipe, ItNeverWaitsForASourceThatStillHasBytes) {
  Peer source("a whole body");
  Peer sink;
  Pipe pipe;
  const auto ignore = [](const auto& /*seen*/) {};
  while (pipe.run(source, sink, ignore, ignore) == Pipe::State::needs_room) {
    ASSERT_TRUE(sink.owes_a_wake_up);
  }
  EXPECT_EQ(pipe.state(), Pipe::State::done);
  EXPECT_EQ(sink.delivered, "a whole body");
}

}  // namespace
}  // namespace penstock::proxy
