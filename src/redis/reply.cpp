#include "penstock/redis/reply.hpp"

#include <hiredis/hiredis.h>

namespace penstock::redis {

Reply::Kind Reply::kind() const {
  switch (reply_ == nullptr ? REDIS_REPLY_NIL : reply_->type) {
    case REDIS_REPLY_INTEGER:
      return Kind::integer;
    case REDIS_REPLY_STRING:
    case REDIS_REPLY_STATUS:
      return Kind::text;
    case REDIS_REPLY_ARRAY:
      return Kind::array;
    case REDIS_REPLY_ERROR:
      return Kind::error;
    default:
      return Kind::nil;
  }
}

std::int64_t Reply::integer() const {
  return kind() == Kind::integer ? reply_->integer : 0;
}

std::string_view Reply::text() const {
  return kind() == Kind::text || kind() == Kind::error ? std::string_view(reply_->str, reply_->len)
                                                       : std::string_view();
}

std::size_t Reply::size() const {
  return kind() == Kind::array ? reply_->elements : 0;
}

Reply Reply::operator[](std::size_t index) const {
  return Reply(index < size() ? reply_->element[index] : nullptr);
}

}  // namespace penstock::redis
