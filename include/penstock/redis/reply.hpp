#pragma once

#include <cstdint>
#include <string_view>

struct redisReply;

namespace penstock::redis {

// A view of a reply, valid until the callback that was given it returns. Asking for what the reply
// does not have gives zero, no text or nil.
class Reply {
 public:
  enum class Kind : std::uint8_t { nil, integer, text, array, error };

  Reply() = default;
  explicit Reply(const redisReply* reply) : reply_(reply) {}

  Kind kind() const;
  std::int64_t integer() const;
  // Of a string, a status or an error.
  std::string_view text() const;
  std::size_t size() const;
  Reply operator[](std::size_t index) const;

 private:
  const redisReply* reply_ = nullptr;
};

}  // namespace penstock::redis
