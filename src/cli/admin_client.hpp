#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "commands.hpp"
#include "penstock/admin/json.hpp"
#include "penstock/config/settings.hpp"
#include "penstock/identity/json.hpp"
#include "penstock/wire/fetch.hpp"

namespace penstock::cli {

// A part of the daemon's answer. What is missing is null, empty and zero.
class Node {
 public:
  explicit Node(const identity::Json* json) : json_(json) {}

  Node operator[](std::string_view name) const;
  explicit operator bool() const;
  bool is_true() const { return raw_text() == "true"; }
  std::int64_t number() const;
  std::string_view raw_text() const;
  // Fit for a terminal.
  std::string text() const;
  std::vector<Node> items() const;

 private:
  const identity::Json* json_;
};

struct Answer {
  Node operator[](std::string_view name) const { return Node(&json)[name]; }

  std::string text;
  identity::Json json;
};

// Finds the running daemon and its token. Everything here throws base::Error.
class AdminClient {
 public:
  explicit AdminClient(const Options& options);

  const http::HostPort& place() const { return place_; }
  // The one that the daemon last took.
  const std::string& token() const { return token_; }

  // With no token.
  wire::Fetched fetch(const std::string& target, const wire::Sent& sent,
                      base::Duration timeout) const;
  Answer get(const std::string& target) { return call(target, {}); }
  Answer post(const std::string& target, const admin::Json& body) {
    return call(target, {"POST", {{"Content-Type", "application/json"}}, body.text()});
  }
  Answer remove(const std::string& target) { return call(target, {"DELETE"}); }

 private:
  struct Token {
    std::string value;
    std::string source;
  };

  std::vector<Token> find_tokens() const;
  Answer call(const std::string& target, const wire::Sent& sent);
  Answer read(wire::Fetched fetched) const;

  config::Settings settings_;
  http::HostPort place_;
  // The address is the config's or a loopback one, so the daemon's state folder is at hand.
  bool is_local_ = true;
  std::string token_;
};

}  // namespace penstock::cli
