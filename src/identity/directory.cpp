#include "penstock/identity/directory.hpp"

#include <algorithm>
#include <array>
#include <mutex>

#include "bounded_map.hpp"
#include "lookup_messages.hpp"
#include "penstock/base/keyed_hash.hpp"

namespace penstock::identity {
namespace {

using namespace std::chrono_literals;

// 128 bits, because two credentials with one digest would be one user.
using Digest = std::pair<std::uint64_t, std::uint64_t>;

constexpr std::size_t max_credentials_size = std::size_t{8} << 10;
constexpr base::Duration anonymous_ttl = 5s;
constexpr base::Duration failure_ttl = 1s;

constexpr std::string_view timed_out = "lookup_timeout";
constexpr std::string_view busy = "lookup_busy";

struct Memory {
  std::shared_ptr<const User> user;
  std::string_view failure;
  base::Instant expires;
};

// Spares requests the wait for an application that has stopped answering: after a few timeouts in
// a row, only one question goes out now and then. Errors do not count, since they cost no wait and
// a client may be able to provoke them.
class Breaker {
 public:
  explicit Breaker(base::Duration timeout)
      : gap_(timeout + std::max<base::Duration>(2s, 3 * timeout)) {}

  bool allows(base::Instant now) const { return timeouts_ < patience || now >= last_asked_ + gap_; }
  void note_question(base::Instant now) { last_asked_ = now; }
  void note_result(bool timeout) { timeouts_ = timeout ? std::min(timeouts_ + 1, patience) : 0; }

 private:
  static constexpr int patience = 3;

  base::Duration gap_;
  base::Instant last_asked_;
  int timeouts_ = 0;
};

// A token bucket for each client, held as the time at which it is full again.
class Allowances {
 public:
  using Time = std::chrono::sys_time<std::chrono::nanoseconds>;

  Allowances(std::int64_t per_minute, CacheSize limit)
      : step_(std::chrono::nanoseconds(1min) / per_minute), full_at_(limit) {}

  bool spend(std::uint64_t client, Time now) {
    const Time* known = full_at_.find(client);
    const Time next = (known != nullptr ? std::max(*known, now) : now) + step_;
    if (next > now + 1min) {
      return false;
    }
    full_at_.put(client, next);
    return true;
  }

 private:
  std::chrono::nanoseconds step_;
  BoundedMap<std::uint64_t, Time> full_at_;
};

}  // namespace

struct Call {
  Digest digest;
  // Unguessable, or a client could pass for the question and so shed its identity.
  std::string mark;
  base::Instant asked;
  base::Instant deadline;

  // Guards what follows.
  std::mutex mutex;
  std::optional<Authentication> result;
  // Null where an inquiry has left.
  std::vector<base::Waker*> seats;
};

struct Directory::State {
  State(const LookupSettings& settings, const DirectoryBounds& bounds)
      : users(bounds.users),
        strangers(bounds.strangers),
        allowances(settings.misses_per_address, bounds.addresses),
        breaker(settings.timeout) {}

  const Memory* recall(const Digest& digest, base::Instant now) const {
    const Memory* memory = users.find(digest);
    if (memory == nullptr || now >= memory->expires) {
      memory = strangers.find(digest);
    }
    return memory != nullptr && now < memory->expires ? memory : nullptr;
  }

  // A user who is only being confirmed spends nothing, so neighbours cannot make them anonymous.
  bool may_ask(const Digest& digest, const http::Address& client, base::Instant now) {
    const auto bytes = client.bytes();
    return users.find(digest) != nullptr ||
           allowances.spend(hash({reinterpret_cast<const char*>(bytes.data()), bytes.size()}), now);
  }

  std::shared_ptr<Call> open(const Digest& digest, base::Instant now, base::Duration timeout) {
    auto call = std::make_shared<Call>();
    call->digest = digest;
    call->mark = std::to_string(hash(std::to_string(++calls_made)));
    call->asked = now;
    call->deadline = now + timeout;
    breaker.note_question(now);
    calls.emplace(digest, call);
    return call;
  }

  const base::KeyedHash hash = base::KeyedHash::with_random_secret();
  const base::KeyedHash second_hash = base::KeyedHash::with_random_secret();

  // Guards what follows.
  std::mutex mutex;
  BoundedMap<Digest, Memory> users;
  BoundedMap<Digest, Memory> strangers;
  Allowances allowances;
  Breaker breaker;
  boost::unordered_flat_map<Digest, std::shared_ptr<Call>> calls;
  std::uint64_t calls_made = 0;
};

void Inquiry::leave() {
  const std::shared_ptr<Call> call = std::move(call_);
  const std::scoped_lock lock(call->mutex);
  call->seats[seat_] = nullptr;
}

Directory::Directory(LookupSettings settings, Asker asker, const DirectoryBounds& bounds)
    : settings_(std::move(settings)),
      asker_(std::move(asker)),
      bounds_(bounds),
      state_(std::make_unique<State>(settings_, bounds)) {}

Directory::~Directory() = default;

Authentication Directory::find(const http::Request& request, base::Instant now,
                               const Caller& caller, std::string& scratch) {
  if (caller.inquiry != nullptr && caller.inquiry->call_) {
    return poll(*caller.inquiry, now);
  }
  const http::Fields& fields = request.head->fields;
  if (!gather_credentials(settings_, fields, scratch)) {
    return {};
  }
  if (scratch.size() > max_credentials_size) {
    return {.failure = "too_large"};
  }
  State& state = *state_;
  const Digest digest{state.hash(scratch), state.second_hash(scratch)};

  std::unique_lock lock(state.mutex);
  if (const Memory* memory = state.recall(digest, now)) {
    return {.user = memory->user, .failure = memory->failure};
  }
  if (caller.inquiry == nullptr) {
    return {};
  }
  if (const auto open = state.calls.find(digest); open != state.calls.end()) {
    return fields.find(mark_field) == open->second->mark ? Authentication{}
                                                         : join(open->second, now, caller);
  }
  if (!state.breaker.allows(now)) {
    return {.failure = "lookup_down"};
  }
  if (state.calls.size() >= bounds_.open_questions) {
    return {.failure = busy};
  }
  if (!state.may_ask(digest, request.client.client_network(caller.ipv6_prefix), now)) {
    return {.failure = "lookup_limited"};
  }
  std::shared_ptr<Call> call = state.open(digest, now, settings_.timeout);
  lock.unlock();

  Question question = make_question(settings_, fields, call->mark);
  question.call = call;
  asker_(std::move(question));
  return join(std::move(call), now, caller);
}

Authentication Directory::join(std::shared_ptr<Call> call, base::Instant now,
                               const Caller& caller) const {
  {
    const std::scoped_lock lock(call->mutex);
    if (call->seats.size() >= bounds_.waiters_per_question) {
      return {.failure = busy};
    }
    caller.inquiry->seat_ = call->seats.size();
    call->seats.push_back(caller.waker);
  }
  caller.inquiry->call_ = std::move(call);
  return poll(*caller.inquiry, now);
}

Authentication Directory::poll(const Inquiry& inquiry, base::Instant now) {
  Call& call = *inquiry.call_;
  const std::scoped_lock lock(call.mutex);
  if (call.result) {
    return *call.result;
  }
  if (now < call.deadline) {
    return {.pending_until = call.deadline};
  }
  call.seats[inquiry.seat_] = nullptr;
  return {.failure = timed_out};
}

bool Directory::answer(const Question& question, const http::ResponseHead& head,
                       std::string_view body) {
  const Authentication result = read_answer(settings_, head, body);
  settle(*question.call, result);
  return result.user || result.failure == anonymous;
}

void Directory::give_up(const Question& question, Silence why) {
  constexpr std::array<std::string_view, 3> failures{timed_out, "lookup_unreachable", malformed};
  settle(*question.call, {.failure = failures.at(static_cast<std::size_t>(why))});
}

void Directory::settle(Call& call, const Authentication& result) {
  {
    State& state = *state_;
    const std::scoped_lock lock(state.mutex);
    state.calls.erase(call.digest);
    state.breaker.note_result(result.failure == timed_out);
    const auto memory = [&](base::Duration ttl) {
      return Memory{result.user, result.failure, call.asked + std::min(ttl, settings_.ttl)};
    };
    if (result.user) {
      state.users.put(call.digest, memory(settings_.ttl), sizeof(User) + result.user->heap_bytes());
    } else if (result.failure == anonymous) {
      state.users.erase(call.digest);
      state.strangers.put(call.digest, memory(anonymous_ttl));
    } else {
      state.strangers.put(call.digest, memory(failure_ttl));
    }
  }
  const std::scoped_lock lock(call.mutex);
  call.result = result;
  for (base::Waker* waker : call.seats) {
    if (waker != nullptr) {
      waker->wake();
    }
  }
}

}  // namespace penstock::identity
