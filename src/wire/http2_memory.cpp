#include "http2_memory.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace penstock::wire {
namespace {

constexpr std::size_t size_step = 64;
constexpr std::size_t size_classes = 32;
constexpr std::size_t most_spare_bytes = std::size_t{1024} * 1024;

// Stands in front of each allocation.
struct alignas(std::max_align_t) Label {
  std::size_t capacity;
  Label* next_spare;
};

class Spares {
 public:
  ~Spares() {
    for (Label*& first : first_) {
      while (first != nullptr) {
        std::free(std::exchange(first, first->next_spare));
      }
    }
  }

  Label* take(std::size_t size) {
    const std::size_t size_class = size / size_step + 1;
    if (size_class < size_classes && first_[size_class] != nullptr) {
      bytes_ -= size_class * size_step;
      return std::exchange(first_[size_class], first_[size_class]->next_spare);
    }
    auto* label = static_cast<Label*>(std::malloc(sizeof(Label) + size_class * size_step));
    if (label != nullptr) {
      label->capacity = size_class * size_step;
    }
    return label;
  }

  void give(Label* label) {
    const std::size_t size_class = label->capacity / size_step;
    if (size_class >= size_classes || bytes_ >= most_spare_bytes) {
      std::free(label);
      return;
    }
    bytes_ += label->capacity;
    label->next_spare = std::exchange(first_[size_class], label);
  }

 private:
  std::array<Label*, size_classes> first_{};
  std::size_t bytes_ = 0;
};

thread_local Spares spares;

Label* label_of(void* memory) {
  return static_cast<Label*>(memory) - 1;
}

void* allocate(std::size_t size, void* /*user*/) {
  Label* const label = spares.take(size);
  return label == nullptr ? nullptr : label + 1;
}

void release(void* memory, void* /*user*/) {
  if (memory != nullptr) {
    spares.give(label_of(memory));
  }
}

void* allocate_zeroed(std::size_t count, std::size_t size, void* user) {
  void* const memory = allocate(count * size, user);
  return memory == nullptr ? nullptr : std::memset(memory, 0, count * size);
}

void* reallocate(void* old, std::size_t size, void* user) {
  void* const memory = allocate(size, user);
  if (memory != nullptr && old != nullptr) {
    std::memcpy(memory, old, std::min(size, label_of(old)->capacity));
    release(old, user);
  }
  return memory;
}

}  // namespace

nghttp2_mem* http2_memory() {
  static nghttp2_mem memory{nullptr, allocate, release, allocate_zeroed, reallocate};
  return &memory;
}

}  // namespace penstock::wire
