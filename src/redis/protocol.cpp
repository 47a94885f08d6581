#include "protocol.hpp"

#include <hiredis/hiredis.h>

#include <algorithm>
#include <array>
#include <limits>
#include <new>
#include <vector>

#include <boost/crc.hpp>
#include <fmt/format.h>
#include <openssl/sha.h>

#include "penstock/base/text.hpp"

namespace penstock::redis {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::size_t largest_reply = std::size_t{32} << 20;

}  // namespace

Slot slot_of(std::string_view key) {
  if (const std::size_t open = key.find('{'); open != npos) {
    if (const std::size_t close = key.find('}', open); close != npos && close > open + 1) {
      key = key.substr(open + 1, close - open - 1);
    }
  }
  boost::crc_optimal<16, 0x1021> xmodem;
  xmodem.process_bytes(key.data(), key.size());
  return static_cast<Slot>(xmodem.checksum() % slot_count);
}

Script::Script(std::string source) : source_(std::move(source)) {
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(reinterpret_cast<const unsigned char*>(source_.data()), source_.size(), digest.data());
  for (const unsigned char byte : digest) {
    digest_ += fmt::format("{:02x}", byte);
  }
}

std::string format_command(std::initializer_list<Client::Words> parts) {
  thread_local std::vector<const char*> starts;
  thread_local std::vector<std::size_t> sizes;
  starts.clear();
  sizes.clear();
  for (const Client::Words part : parts) {
    for (const std::string_view word : part) {
      starts.push_back(word.empty() ? "" : word.data());
      sizes.push_back(word.size());
    }
  }
  char* bytes = nullptr;
  const auto size =
      redisFormatCommandArgv(&bytes, static_cast<int>(starts.size()), starts.data(), sizes.data());
  if (size < 0) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<char, void (*)(char*)> owned(bytes, redisFreeCommand);
  return {bytes, static_cast<std::size_t>(size)};
}

std::string with_source(std::string call, const Script& script) {
  const auto without_count = [](std::string_view verb, std::string_view word) {
    const std::string pair = format_command({std::array{verb, word}});
    return pair.substr(pair.find('$'));
  };
  call.replace(call.find('$'), without_count("EVALSHA", script.digest()).size(),
               without_count("EVAL", script.source()));
  return call;
}

void Reader::Free::operator()(redisReader* reader) const {
  redisReaderFree(reader);
}

void Reader::Free::operator()(redisReply* reply) const {
  freeReplyObject(reply);
}

Reader::Reader() : reader_(redisReaderCreate()) {
  if (!reader_) {
    throw std::bad_alloc();
  }
}

void Reader::feed(std::string_view bytes) {
  fed_since_reply_ += bytes.size();
  redisReaderFeed(reader_.get(), bytes.data(), bytes.size());
}

std::optional<Reply> Reader::next() {
  void* reply = nullptr;
  redisReaderGetReply(reader_.get(), &reply);
  reply_.reset(static_cast<redisReply*>(reply));
  if (!reply_) {
    return std::nullopt;
  }
  fed_since_reply_ = 0;
  return Reply(reply_.get());
}

bool Reader::failed() const {
  return reader_->err != 0 || fed_since_reply_ > largest_reply;
}

std::string_view error_code(Reply reply) {
  std::string_view text = reply.kind() == Reply::Kind::error ? reply.text() : "";
  return base::take_until(text, ' ');
}

bool shows_unfit_server(Reply reply) {
  constexpr std::array<std::string_view, 6> codes{"READONLY",   "LOADING", "BUSY",
                                                  "MASTERDOWN", "NOAUTH",  "CLUSTERDOWN"};
  const std::string_view code = error_code(reply);
  // Before version 7, the refusal of a script's first write comes wrapped in another error.
  return std::ranges::find(codes, code) != codes.end() ||
         (code == "ERR" && reply.text().find(" -READONLY ") != npos);
}

std::optional<http::HostPort> announced_place(std::string_view host, std::int64_t port,
                                              const http::HostPort& teller) {
  if (host == "?" || port <= 0 || port > std::numeric_limits<std::uint16_t>::max()) {
    return std::nullopt;
  }
  return http::HostPort{host.empty() ? teller.host : base::printable(host),
                        static_cast<std::uint16_t>(port)};
}

std::optional<http::HostPort> redirection_target(Reply reply, const http::HostPort& teller) {
  // As in `MOVED 3999 ::1:6381`, with no brackets.
  const std::string_view place = reply.text().substr(reply.text().rfind(' ') + 1);
  const std::size_t colon = place.rfind(':');
  return announced_place(place.substr(0, colon),
                         base::parse_number<std::int64_t>(place.substr(colon + 1)).value_or(0),
                         teller);
}

}  // namespace penstock::redis
