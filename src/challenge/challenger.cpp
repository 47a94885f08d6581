#include "penstock/challenge/challenger.hpp"

#include <atomic>

#include <sodium/randombytes.h>

#include "page.hpp"
#include "penstock/http/cookies.hpp"
#include "signer.hpp"
#include "spent_puzzles.hpp"
#include "work.hpp"

// The two cookies, with times in Unix milliseconds and the ttl in seconds:
//
//   penstock_solution_DIFFICULTY=SET_AT.SERIAL.SIGNATURE.COUNTER.COUNTER...
//   penstock_clearance_DIFFICULTY_TTL=EARNED_AT.SIGNATURE
//
// The terms are in the name so that meeting one rule never overwrites the clearance for another.
namespace penstock::challenge {
namespace {

using std::chrono::seconds;

constexpr std::string_view solution_prefix = "penstock_solution_";
constexpr std::string_view clearance_prefix = "penstock_clearance_";
// A browser lets no plain-HTTP reply replace a Secure cookie, so the two need different names.
constexpr std::string_view secure_prefix = "__Host-";

// How far ahead another instance's clock may be.
constexpr base::Duration clock_tolerance = std::chrono::minutes(5);

bool remove_prefix(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  text.remove_prefix(found ? prefix.size() : 0);
  return found;
}

// The time that `text` names, if that is less than `life` ago.
std::optional<base::Instant> recent(std::string_view text, base::Duration life, base::Instant now) {
  const base::Instant time{base::Duration(base::parse_number<std::int64_t>(text).value_or(0))};
  return time > now - life && time <= now + clock_tolerance ? std::optional(time) : std::nullopt;
}

bool is_clearance(const Signer& signer, const Visit& visit, std::string_view name,
                  std::string_view value) {
  remove_prefix(name, secure_prefix);
  std::string_view terms = name;
  if (!remove_prefix(terms, clearance_prefix)) {
    return false;
  }
  const int difficulty = base::parse_number<int>(base::take_until(terms, '_')).value_or(0);
  const base::Duration ttl = seconds(base::parse_number<std::uint32_t>(terms).value_or(0));
  const std::string_view earned_at = base::take_until(value, '.');
  return difficulty >= visit.terms.difficulty &&
         recent(earned_at, std::min(ttl, visit.terms.ttl), visit.now).has_value() &&
         signer.sign(visit, {name, earned_at}).matches(value);
}

// A browser reads `//name` and `/\name` as another host. After `/.` they are paths, and it drops
// the dot again.
std::string_view location_of(std::string_view target, base::TextStore& store) {
  if (!target.starts_with('/')) {
    return "/";
  }
  return target.starts_with("//") || target.starts_with("/\\") ? store.keep({"/.", target})
                                                               : target;
}

}  // namespace

struct Challenger::State {
  State(std::string_view secret, base::Instant started, std::size_t most_spent)
      : signer(secret), spent(started, most_spent) {}

  std::string_view new_puzzle(const Visit& visit, std::string_view cookie, base::TextStore& store);
  bool redeem(const Visit& visit, std::string_view cookie, std::string_view solution);
  std::string_view new_clearance(const Visit& visit, base::TextStore& store) const;

  Signer signer;
  Page page;
  SpentPuzzles spent;
  // Starts at random, so that instances do not set the same puzzle.
  std::atomic<std::uint32_t> next_serial{randombytes_random()};
};

std::string_view Challenger::State::new_puzzle(const Visit& visit, std::string_view cookie,
                                               base::TextStore& store) {
  const std::string_view set_at = store.keep_number(visit.now.time_since_epoch().count());
  const std::string_view serial = store.keep_number(next_serial++);
  return store.keep(
      {set_at, ".", serial, ".", signer.sign(visit, {cookie, set_at, serial}).text()});
}

bool Challenger::State::redeem(const Visit& visit, std::string_view cookie,
                               std::string_view solution) {
  const std::string_view set_at = base::take_until(solution, '.');
  const std::string_view serial = base::take_until(solution, '.');
  const std::string_view signature = base::take_until(solution, '.');
  const auto time = recent(set_at, puzzle_life, visit.now);
  const auto number = base::parse_number<std::uint32_t>(serial);
  return time && number && signer.sign(visit, {cookie, set_at, serial}).matches(signature) &&
         proves_work(signature, visit.terms.difficulty, solution) &&
         spent.spend(*time, *number, visit.now);
}

std::string_view Challenger::State::new_clearance(const Visit& visit,
                                                  base::TextStore& store) const {
  const bool secure = visit.request.scheme == "https";
  const std::string_view ttl =
      store.keep_number(std::chrono::ceil<seconds>(visit.terms.ttl).count());
  const std::string_view name =
      store.keep({clearance_prefix, store.keep_number(visit.terms.difficulty), "_", ttl});
  const std::string_view earned_at = store.keep_number(visit.now.time_since_epoch().count());
  return store.keep({secure ? secure_prefix : "", name, "=", earned_at, ".",
                     signer.sign(visit, {name, earned_at}).text(), "; Max-Age=", ttl,
                     "; Path=/; HttpOnly; SameSite=Lax", secure ? "; Secure" : ""});
}

Challenger::Challenger(std::string_view secret, base::Instant started, std::size_t most_spent)
    : state_(std::make_unique<State>(secret, started, most_spent)) {}

Challenger::~Challenger() = default;

bool Challenger::cleared(const Visit& visit) const {
  bool found = false;
  http::for_each_cookie(visit.request.head->fields,
                        [&](std::string_view name, std::string_view value) {
                          found = found || is_clearance(state_->signer, visit, name, value);
                        });
  return found;
}

void Challenger::answer(const Visit& visit, http::ResponseHead& head, std::string& body,
                        base::TextStore& store) {
  const http::RequestHead& asked = *visit.request.head;
  const std::string_view cookie =
      store.keep({solution_prefix, store.keep_number(visit.terms.difficulty)});
  bool solved = false;
  http::for_each_cookie(asked.fields, [&](std::string_view name, std::string_view value) {
    solved = solved || (name == cookie && state_->redeem(visit, cookie, value));
  });

  head.status = solved ? 303 : 403;
  head.reason = http::reason_phrase(head.status);
  if (solved) {
    head.fields.add({"Location", location_of(asked.target, store)});
    head.fields.add({"Set-Cookie", state_->new_clearance(visit, store)});
    head.fields.add({"Set-Cookie", store.keep({cookie, "=; Max-Age=0; Path=/"})});
    body.clear();
  } else {
    head.fields.add({"Content-Type", "text/html; charset=utf-8"});
    head.fields.add({"Content-Security-Policy", state_->page.policy()});
    state_->page.write(body, cookie, state_->new_puzzle(visit, cookie, store),
                       visit.terms.difficulty);
  }
}

}  // namespace penstock::challenge
