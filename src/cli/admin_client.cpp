#include "admin_client.hpp"

#include <unistd.h>

#include <utility>

#include <fmt/core.h>

#include "config_file.hpp"
#include "penstock/base/text.hpp"
#include "penstock/daemon/admin_token.hpp"
#include "penstock/daemon/system_environment.hpp"
#include "penstock/http/loopback.hpp"
#include "penstock/server/responder.hpp"

namespace penstock::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t largest_answer = std::uint64_t{64} << 20;
// That of the packaged service, whose environment a shell does not have.
constexpr const char* service_state_folder = "/var/lib/penstock";

}  // namespace

Node Node::operator[](std::string_view name) const {
  return Node(json_ != nullptr ? json_->find(name) : nullptr);
}

Node::operator bool() const {
  return json_ != nullptr && json_->kind != identity::Json::Kind::null;
}

std::int64_t Node::number() const {
  return base::parse_number<std::int64_t>(raw_text()).value_or(0);
}

std::string_view Node::raw_text() const {
  return json_ != nullptr ? std::string_view(json_->text) : "";
}

std::string Node::text() const {
  return base::printable(raw_text());
}

std::vector<Node> Node::items() const {
  std::vector<Node> nodes;
  if (json_ != nullptr) {
    for (const identity::Json& child : json_->children) {
      nodes.emplace_back(&child);
    }
  }
  return nodes;
}

AdminClient::AdminClient(const Options& options) {
  daemon::SystemEnvironment environment;
  settings_ = config::find_admin(find_config(options.config), environment);
  if (options.admin.empty()) {
    if (!settings_.admin) {
      throw base::Error("the admin listener is off, so there is nothing to ask");
    }
    place_ = settings_.admin->reachable();
    return;
  }
  const auto authority = http::parse_authority(options.admin);
  if (!authority || !authority->port) {
    throw Misuse("--admin needs an address, as in 127.0.0.1:9180");
  }
  place_ = http::HostPort{std::string(authority->host), *authority->port}.reachable();
  is_local_ = http::is_loopback(place_.host) || place_ == settings_.admin;
}

wire::Fetched AdminClient::fetch(const std::string& target, const wire::Sent& sent,
                                 base::Duration timeout) const {
  try {
    return wire::fetch({.server = place_, .target = target}, timeout, largest_answer, sent);
  } catch (const base::Error& error) {
    throw base::Error(fmt::format(
        "no daemon answers at {}: {}. If it runs elsewhere, give its config with -c or its admin "
        "address with --admin",
        place_.to_string(), error.what()));
  }
}

std::vector<AdminClient::Token> AdminClient::find_tokens() const {
  std::vector<Token> tokens;
  const auto add = [&](std::string value, std::string source) {
    if (!value.empty() && http::is_field_value(value)) {
      tokens.push_back({std::move(value), std::move(source)});
    }
  };
  const std::string variable =
      daemon::SystemEnvironment().variable("PENSTOCK_ADMIN_TOKEN").value_or("");
  add(variable, "$PENSTOCK_ADMIN_TOKEN");
  if (!is_local_) {
    return tokens;
  }
  if (settings_.admin_access.token != variable) {
    add(settings_.admin_access.token, "the config");
  }
  std::vector files{daemon::admin_token_file(settings_)};
  if (const auto service = daemon::admin_token_file({.state_dir = service_state_folder});
      !settings_.state_dir && service != files.front()) {
    files.push_back(service);
  }
  for (const std::filesystem::path& file : files) {
    if (access(file.c_str(), R_OK) == 0) {
      add(daemon::read_admin_token(file), file.string());
    }
  }
  return tokens;
}

Answer AdminClient::call(const std::string& target, const wire::Sent& sent) {
  const base::Duration timeout =
      target == "/api/reload" ? server::Responder::longest_wait + 5s : 10s;
  std::string sources;
  for (const Token& token : find_tokens()) {
    wire::Sent signed_request = sent;
    signed_request.fields.push_back({"Authorization", "Bearer " + token.value});
    if (wire::Fetched fetched = fetch(target, signed_request, timeout); fetched.status != 401) {
      token_ = token.value;
      return read(std::move(fetched));
    }
    sources += (sources.empty() ? "" : " and that of ") + token.source;
  }
  const std::string advice =
      is_local_ ? "Set PENSTOCK_ADMIN_TOKEN, or run this as the daemon's user and with its config"
                : "Set PENSTOCK_ADMIN_TOKEN to that daemon's token";
  if (!sources.empty()) {
    throw base::Error(fmt::format("the daemon at {} refuses the token of {}. {}",
                                  place_.to_string(), base::printable(sources), advice));
  }
  // That no daemon answers, or that it has no token itself, is the more useful news.
  if (wire::Fetched fetched = fetch("/api/status", {}, timeout); fetched.status != 401) {
    read(std::move(fetched));
  }
  throw base::Error(fmt::format(
      "there is no admin token{}. {}",
      is_local_ ? " to read in " + daemon::admin_token_file(settings_).string() : "", advice));
}

Answer AdminClient::read(wire::Fetched fetched) const {
  auto json = identity::Json::parse_object(fetched.body);
  if (!json || (fetched.status != 200 && !Node(&*json)["error"])) {
    throw base::Error(fmt::format("{} answers with {}, and not as Penstock's admin listener does",
                                  place_.to_string(), fetched.status));
  }
  Answer answer{std::move(fetched.body), std::move(*json)};
  if (fetched.status == 400) {
    throw Misuse(answer["error"].text());
  }
  if (fetched.status != 200) {
    throw base::Error(answer["error"].text());
  }
  return answer;
}

}  // namespace penstock::cli
