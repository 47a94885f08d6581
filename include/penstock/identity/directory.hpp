#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "penstock/identity/authenticator.hpp"

namespace penstock::identity {

// A GET for the application.
struct Question {
  // All its fields but `Host`.
  std::vector<std::pair<std::string, std::string>> fields;
  std::shared_ptr<Call> call;
};

// Why a question has no answer.
enum class Silence : std::uint8_t { timeout, unreachable, malformed };

struct DirectoryBounds {
  CacheSize users{.entries = 200'000, .bytes = std::size_t{64} << 20};
  // Kept apart, so that a flood of made-up credentials pushes no user out.
  CacheSize strangers{.entries = 32'768, .bytes = std::size_t{4} << 20};
  CacheSize addresses{.entries = 65'536, .bytes = std::size_t{4} << 20};
  std::size_t open_questions = 1024;
  std::size_t waiters_per_question = 16'384;
};

// What an application has said about its credentials, and who is waiting to hear. All threads
// share one. Times are limiter time.
class Directory {
 public:
  // Called on a request's thread, so it only hands the question on. Each question must get one
  // `answer` or `give_up`, when the timeout has passed at the latest.
  using Asker = std::function<void(Question)>;

  Directory(LookupSettings settings, Asker asker, const DirectoryBounds& bounds = {});
  ~Directory();

  const LookupSettings& settings() const { return settings_; }

  // `scratch` saves an allocation.
  Authentication find(const http::Request& request, base::Instant now, const Caller& caller,
                      std::string& scratch);

  // False if the answer says neither whose the credentials are nor that they are nobody's.
  bool answer(const Question& question, const http::ResponseHead& head, std::string_view body);
  void give_up(const Question& question, Silence why);

 private:
  struct State;

  Authentication join(std::shared_ptr<Call> call, base::Instant now, const Caller& caller) const;
  static Authentication poll(const Inquiry& inquiry, base::Instant now);
  void settle(Call& call, const Authentication& result);

  LookupSettings settings_;
  Asker asker_;
  DirectoryBounds bounds_;
  std::unique_ptr<State> state_;
};

}  // namespace penstock::identity
