#include <cerrno>
#include <cstdio>
#include <fstream>
#include <system_error>

#include <fmt/core.h>

#include "commands.hpp"
#include "penstock/config/api_key_entry.hpp"

namespace penstock::cli {
namespace {

// An editor may have left the last line open, and the entry would then become part of it.
bool lacks_final_newline(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  char last = '\n';
  file.seekg(-1, std::ios::end).get(last);
  return last != '\n';
}

void append_line(const std::string& path, const std::string& line) {
  const std::string text = (lacks_final_newline(path) ? "\n" : "") + line + '\n';
  if (!(std::ofstream(path, std::ios::binary | std::ios::app) << text << std::flush)) {
    throw base::Error(
        fmt::format("cannot write to {}: {}", path, std::generic_category().message(errno)));
  }
}

}  // namespace

int api_key_command(const Options& options) {
  const std::string key = identity::make_api_key();
  std::string entry;
  try {
    entry =
        config::format_api_key_entry(identity::KeyDigest::of(key), options.user, options.claims);
  } catch (const base::Error& error) {
    throw Misuse(error.what());
  }
  if (options.key_file.empty()) {
    fmt::print("{}\n", entry);
    fmt::print(stderr, "The key, which is shown only this once: {}\n", key);
  } else {
    append_line(options.key_file, entry);
    fmt::print("{}\n", key);
  }
  return success;
}

}  // namespace penstock::cli
