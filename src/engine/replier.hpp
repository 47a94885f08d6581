#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <random>

#include "penstock/engine/engine.hpp"
#include "wording.hpp"

namespace penstock::engine {

// Writes Penstock's own replies, and the quota headers. One serves one thread.
class Replier {
 public:
  explicit Replier(std::uint64_t seed) : random_(seed) {}

  // Also enters the refusal in the record.
  Reply refuse(Transaction& transaction, const Refusal& refusal, base::Moment now);

  // Puts the quota headers on an upstream's answer, in place of any with the same names.
  static void replace_quota_fields(Transaction& transaction, http::Fields& fields,
                                   base::Moment now);

 private:
  std::chrono::seconds jitter(const Refusal& refusal);
  void enter_in_record(Record& record, const Refusal& refusal);
  // Each sets the reply's status and the fields that go with its body, and returns that body.
  std::string_view write_content(Transaction& transaction, const Refusal& refusal,
                                 std::string_view retry_after, base::Moment now);
  std::string_view write_problem(Transaction& transaction, const Refusal& refusal,
                                 std::string_view retry_after);
  static void redirect(Transaction& transaction, const rules::Redirect& redirect);
  static void add_quota_fields(Transaction& transaction, http::Fields& fields, base::Moment now);

  // One for each outcome, since each is nearly always told in the same words.
  std::array<ProblemWording, outcome_words.size()> wordings_;
  std::mt19937_64 random_;
};

}  // namespace penstock::engine
