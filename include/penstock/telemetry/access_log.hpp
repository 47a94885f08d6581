#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "penstock/config/settings.hpp"
#include "penstock/engine/record.hpp"

namespace penstock::telemetry {

class LogOutput;

// A client chooses these lengths, and a line should stay small enough for any log collector.
inline constexpr std::size_t longest_value = 2048;

// Null if the log is off. Throws base::Error if its file cannot be opened.
std::shared_ptr<LogOutput> open_access_log(const config::AccessLog& settings);
// Since the process started.
std::uint64_t dropped_access_lines();

// Appends the record as one line of JSON. It has no credentials, cookies or query values.
void append_access_line(std::string& out, const engine::Record& record);

// One worker's lines. They are handed over in batches, because waking the writer for each would
// cost more than the request.
class AccessLog {
 public:
  AccessLog() = default;
  AccessLog(const AccessLog&) = delete;
  AccessLog& operator=(const AccessLog&) = delete;
  ~AccessLog() { flush(); }

  void set_output(std::shared_ptr<LogOutput> output);
  void write(const engine::Record& record);
  void flush();

 private:
  std::shared_ptr<LogOutput> output_;
  std::string batch_;
};

}  // namespace penstock::telemetry
