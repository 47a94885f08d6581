#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "penstock/simulate/log_line.hpp"

namespace penstock::cli {

// What came of reading one log.
struct LogAccount {
  struct Unreadable {
    std::uint64_t line = 0;
    std::string_view reason;
  };

  std::string name;
  // Without blank ones.
  std::uint64_t lines = 0;
  std::uint64_t unreadable = 0;
  std::vector<Unreadable> first_unreadable;
  // Lines whose format keeps less than the replay was told to expect.
  std::uint64_t poorer = 0;
  // Unless empty, why it could not be read to its end.
  std::string failure;
};

// Several logs, plain or gzip, read side by side so that their lines come roughly in order of time.
class Logs {
 public:
  // `-` is standard input. Throws base::Error if one cannot be opened.
  explicit Logs(std::span<const std::string> paths);
  ~Logs();

  // What all of them keep, by the first readable line of each.
  const simulate::Evidence& evidence() const { return evidence_; }
  // Shows progress if standard error is a terminal.
  std::vector<LogAccount> read_into(simulate::LogWindow& window);

 private:
  class Log;

  void show_progress(std::uint64_t lines) const;

  std::vector<std::unique_ptr<Log>> logs_;
  simulate::Evidence evidence_{.query = true, .referer = true};
};

}  // namespace penstock::cli
