#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "penstock/base/waker.hpp"

namespace penstock::identity {

// One lookup, which any number of requests may be waiting for.
struct Call;

// A request's place among those who wait for a lookup, and then its hold on the answer.
class Inquiry {
 public:
  Inquiry() = default;
  Inquiry(Inquiry&& other) noexcept : call_(std::move(other.call_)), seat_(other.seat_) {}
  Inquiry& operator=(Inquiry&& other) noexcept {
    reset();
    call_ = std::move(other.call_);
    seat_ = other.seat_;
    return *this;
  }
  ~Inquiry() { reset(); }

  // Readies it for another request. The waker is not called after this has returned.
  void reset() {
    if (call_) {
      leave();
    }
  }

 private:
  friend class Directory;

  void leave();

  std::shared_ptr<Call> call_;
  std::size_t seat_ = 0;
};

}  // namespace penstock::identity
