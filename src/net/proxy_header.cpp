#include "penstock/net/proxy_header.hpp"

#include <algorithm>
#include <charconv>

namespace penstock::net {
namespace {

using namespace std::literals;

constexpr std::string_view text_signature = "PROXY ";
constexpr std::string_view binary_signature = "\r\n\r\n\0\r\nQUIT\n"sv;
constexpr std::size_t binary_prefix_size = 16;
constexpr unsigned char local_command = 0x20;
constexpr unsigned char proxy_command = 0x21;
// By family: unspecified, IPv4, IPv6 and Unix. Two addresses are followed by two ports.
constexpr std::array<std::size_t, 4> address_sizes{0, 4, 16, 0};

bool may_start_with(std::string_view bytes, std::string_view signature) {
  return signature.starts_with(bytes.substr(0, signature.size()));
}

std::string_view take_word(std::string_view& line) {
  const std::string_view word = line.substr(0, line.find(' '));
  line.remove_prefix(std::min(word.size() + 1, line.size()));
  return word;
}

bool is_port(std::string_view word) {
  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), port);
  return error == std::errc() && end == word.end();
}

}  // namespace

Transfer ProxyHeader::read(std::string_view bytes) {
  Transfer transfer{Io::blocked};
  while (transfer.result == Io::blocked && transfer.size < bytes.size()) {
    if (size_ < start_.size()) {
      start_[size_] = bytes[transfer.size];
    }
    ++size_;
    ++transfer.size;
    transfer.result = start_[0] == text_signature[0] ? read_text() : read_binary();
  }
  return transfer;
}

Io ProxyHeader::read_text() {
  std::string_view line = kept();
  if (!may_start_with(line, text_signature)) {
    return Io::failed;
  }
  if (!line.ends_with("\r\n")) {
    return size_ == longest_line || line.ends_with('\n') ? Io::failed : Io::blocked;
  }
  line.remove_prefix(text_signature.size());
  line.remove_suffix(2);
  const std::string_view family = take_word(line);
  if (family == "UNKNOWN") {
    return Io::ok;
  }
  const auto take_address = [&] {
    const std::string_view word = take_word(line);
    const bool fits = family == (word.find(':') == std::string_view::npos ? "TCP4" : "TCP6");
    return fits ? http::Address::parse(word) : std::nullopt;
  };
  client_ = take_address();
  return client_ && take_address() && is_port(take_word(line)) && is_port(line) ? Io::ok
                                                                                : Io::failed;
}

Io ProxyHeader::read_binary() {
  if (size_ < binary_prefix_size) {
    return may_start_with(kept(), binary_signature) ? Io::blocked : Io::failed;
  }
  const std::span bytes(reinterpret_cast<const unsigned char*>(start_.data()), start_.size());
  const unsigned char command = bytes[12];
  const std::size_t family = bytes[13] >> 4U;
  const std::size_t transport = bytes[13] & 0xfU;
  const std::size_t length = std::size_t{bytes[14]} << 8U | bytes[15];
  const bool well_formed =
      command == proxy_command && family < address_sizes.size() && transport <= 2;
  if (!well_formed && command != local_command) {
    return Io::failed;
  }
  if (size_ < binary_prefix_size + length) {
    return Io::blocked;
  }
  const std::size_t address_size = well_formed && transport != 0 ? address_sizes[family] : 0;
  if (address_size == 0) {
    return Io::ok;
  }
  if (length < 2 * address_size + 4) {
    return Io::failed;
  }
  client_ = http::Address::from_bytes(bytes.subspan(binary_prefix_size, address_size));
  return Io::ok;
}

}  // namespace penstock::net
