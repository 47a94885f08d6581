#include "penstock/simulate/explanation.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "simulation.hpp"
#include "standings.hpp"

namespace penstock::simulate {
namespace {

constexpr auto token_failures = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"expired", "its `exp` has passed"},
    {"not_yet_valid", "its `nbf` is still to come"},
    {"issuer", "its `iss` is not the config's `issuer`"},
    {"audience", "its `aud` does not name the config's `audience`"},
    {"unknown_key", "no key has its `kid`"},
    {"signature", "it was signed with another key, or has been changed"},
    {"algorithm", "no key is for its `alg`"},
    {"no_user_id", "it lacks the claim that holds the user id"},
    {"malformed", "it is not a JWT"},
    {"unknown_api_key", "its digest is not in the file of identity.api_keys"},
});

bool has_field(const config::SampleRequest& request, std::string_view name) {
  return std::ranges::any_of(request.headers, [&](const http::OwnedField& field) {
    return http::same_cgi_name(field.name, name);
  });
}

std::string why_client(const http::Trust& trust, const config::SampleRequest& sample,
                       const http::Request& request) {
  const std::string& header = trust.client_ip_header;
  if (request.client != request.peer) {
    return fmt::format("from {}, since the peer {} is in trusted_proxies", header,
                       request.peer.to_string());
  }
  if (trust.proxies.contains(request.peer)) {
    return fmt::format("the peer, a trusted proxy that names no other address in {}", header);
  }
  return has_field(sample, header)
             ? fmt::format("the peer; {} is ignored, since it is not in trusted_proxies", header)
             : "the peer";
}

std::string why_anonymous(const identity::Settings& settings, const config::SampleRequest& sample,
                          std::string_view failure) {
  if (!failure.empty()) {
    const auto* known =
        std::ranges::find(token_failures, failure, [](const auto& each) { return each.first; });
    return fmt::format("the token is not believed ({}){}{}", failure,
                       known == token_failures.end() ? "" : ": ",
                       known == token_failures.end() ? "" : known->second);
  }
  if (settings.header && has_field(sample, settings.header->name) &&
      !settings.header->from.contains(sample.peer)) {
    return fmt::format("{} is removed, since the peer is not in identity.header.from",
                       settings.header->name);
  }
  if (settings.lookup) {
    return "identity.lookup is not asked here; to try a user, give --user";
  }
  if (settings.jwt || settings.api_keys || !has_field(sample, "Authorization")) {
    return settings.has_source() ? "the request has no credential that the config reads"
                                 : "no identity source is in use";
  }
  return "tokens are not read: there is no identity.jwt, or its key is missing or unusable";
}

Fact explain_user(const identity::Settings& settings, const config::SampleRequest& sample,
                  const http::Request& request, const identity::Authentication& found) {
  if (!found.user) {
    return {std::nullopt, why_anonymous(settings, sample, found.failure)};
  }
  std::string id(found.user->id());
  if (sample.user) {
    return {std::move(id), "taken as verified"};
  }
  if (settings.header && request.head->fields.find(settings.header->name) == id) {
    return {std::move(id), fmt::format("from {}", settings.header->name)};
  }
  const bool by_key =
      identity::Authenticator().authenticate({.api_keys = settings.api_keys}, request, {}).user ==
      found.user;
  return {std::move(id), by_key ? "from an API key" : "from a verified token"};
}

Fact explain_path(const http::Request& request) {
  if (request.path.empty()) {
    return {std::nullopt, "the target is invalid"};
  }
  return {std::string(request.path),
          request.path == request.sent_path ? "" : fmt::format("sent as {}", request.sent_path)};
}

Explanation explain_record(const engine::Policy& policy, const config::SampleRequest& sample,
                           const engine::Record& record, std::span<const std::string> secrets) {
  const engine::Settings& settings = policy.settings();
  const http::Request& request = record.request;
  // The engine does not look at a credential unless a rule asks, so the record may not say.
  const identity::Authentication found =
      sample.user ? identity::Authentication{.user = sample.user}
                  : identity::Authenticator().authenticate(settings.identity, request, record.time);
  return {{request.client.to_string(), why_client(settings.trust, sample, request)},
          explain_user(settings.identity, sample, request, found),
          explain_path(request),
          find_standings(policy.rule_set(), record, found.user.get(), sample.body,
                         sample.location ? *sample.location : settings.geoip, secrets),
          Verdict(record)};
}

}  // namespace

std::string_view to_string(Standing standing) {
  constexpr std::array<std::string_view, 5> words{"matched", "no_match", "skipped", "not_reached",
                                                  "disabled"};
  return words[static_cast<std::size_t>(standing)];
}

bool needs_keys(const identity::Settings& settings, const config::SampleRequest& request) {
  http::RequestHead head;
  read_request(request, head);
  return !request.user &&
         identity::Authenticator().authenticate(settings, {.head = &head}, {}).keys_missing;
}

Explanation explain(engine::Settings settings, const config::SampleRequest& request,
                    base::Instant now, std::span<const std::string> secrets) {
  std::vector<RuleStanding> disabled;
  for (const rules::Rule& rule : settings.rules) {
    if (!rule.enabled) {
      disabled.push_back({rule.name, rule.priority, Standing::disabled});
    }
  }
  engine::Counters counters;
  const auto policy = std::make_shared<const engine::Policy>(std::move(settings), counters, now);
  Explanation explanation;
  Simulation simulation(policy, now, [&](Simulation::Label, const engine::Transaction& finished) {
    explanation = explain_record(*policy, request, finished.record(), secrets);
  });
  const config::SampleResponse response;
  simulation.send(request, response, {});
  simulation.drain();
  explanation.rules.insert(explanation.rules.end(), disabled.begin(), disabled.end());
  return explanation;
}

}  // namespace penstock::simulate
