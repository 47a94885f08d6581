#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace penstock::telemetry {

// Finds the busiest clients in fixed memory. Each bucket is a Misra-Gries summary: a stranger who
// finds no place takes one from everybody's weight, and a place is lost only at weight zero. So
// whoever sends more than a ninth of a bucket's requests, or about a thousandth of all, keeps a
// place however many others there are. Counts run from when the place was taken.
template <typename Key>
class HeavyHitters {
 public:
  struct Client {
    Key key{};
    std::uint64_t requests = 0;
    std::uint64_t refused = 0;
  };

  // `digest` stands for the key, and must be one that clients cannot aim.
  template <typename View>
  void add(std::uint64_t digest, const View& key, bool refused) {
    if (buckets_.empty()) {
      buckets_.resize(bucket_count);
    }
    Bucket& bucket = buckets_[digest % bucket_count];
    std::size_t place = find(bucket.digests, digest);
    if (place == places) {
      place = find(bucket.weights, 0);
      if (place == places) {
        std::ranges::for_each(bucket.weights, [](std::uint64_t& weight) { --weight; });
        return;
      }
      bucket.digests[place] = digest;
      bucket.clients[place].key = key;
      bucket.clients[place].requests = bucket.clients[place].refused = 0;
    }
    ++bucket.weights[place];
    ++bucket.clients[place].requests;
    bucket.clients[place].refused += refused ? 1 : 0;
  }

  void append_to(std::vector<Client>& clients) const {
    for (const Bucket& bucket : buckets_) {
      for (const Client& client : bucket.clients) {
        if (client.requests > 0) {
          clients.push_back(client);
        }
      }
    }
  }

  void clear() { buckets_.clear(); }

 private:
  static constexpr std::size_t bucket_count = 128;
  static constexpr std::size_t places = 8;
  using Row = std::array<std::uint64_t, places>;

  struct Bucket {
    Row digests{};
    Row weights{};
    std::array<Client, places> clients;
  };

  // Looks at all of them, which costs less than a branch that cannot be predicted.
  static std::size_t find(const Row& row, std::uint64_t value) {
    std::size_t found = places;
#pragma GCC unroll 8
    for (std::size_t place = 0; place < places; ++place) {
      found = row[place] == value ? place : found;
    }
    return found;
  }

  std::vector<Bucket> buckets_;
};

}  // namespace penstock::telemetry
