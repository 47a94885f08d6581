#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "penstock/base/error.hpp"

// The subcommands. Each returns its exit status, or throws base::Error.
namespace penstock::cli {

inline constexpr int success = 0;
inline constexpr int failure = 1;
inline constexpr int misuse = 2;

// An argument that is wrong in a way that only its command can see.
class Misuse : public base::Error {
 public:
  using base::Error::Error;
};

// Unset options are empty.
struct Options {
  std::string config;
  std::string upstream;
  std::string limit;
  std::string listen;
  std::string admin;
  std::vector<std::string> files;
  std::string folder;
  std::string key_file;
  // The request to explain. A new key has a user and claims too.
  std::string method;
  std::string url;
  std::vector<std::string> headers;
  std::optional<std::string> data;
  std::string ip;
  std::string user;
  std::vector<std::string> claims;
  // For `replay`. Its window is how many lines late a line may come.
  std::string against;
  std::string html;
  std::size_t window = 100'000;
  // A limit and the parts of one of its keys.
  std::string rule;
  std::vector<std::string> key;
  // Of a block, which is of `ip` or `user`.
  std::string duration = "1h";
  bool traffic = false;
  bool strict = false;
  bool json = false;
};

int run_command(const Options& options);
int demo_command(const Options& options);
int health_command(const Options& options);
int status_command(const Options& options);
int reload_command(const Options& options);
int dashboard_command(const Options& options);
int show_key_command(const Options& options);
int reset_key_command(const Options& options);
int block_command(const Options& options);
int unblock_command(const Options& options);
int blocks_command(const Options& options);
int check_command(const Options& options);
int test_command(const Options& options);
int explain_command(const Options& options);
int replay_command(const Options& options);
int init_command(const Options& options);
int api_key_command(const Options& options);
int schema_command(const Options& options);

}  // namespace penstock::cli
