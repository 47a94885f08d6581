#include "penstock/simulate/replay.hpp"

#include <algorithm>
#include <deque>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <boost/container_hash/hash.hpp>

#include "stand_ins.hpp"
#include "tally.hpp"
#include "trial.hpp"

namespace penstock::simulate {
namespace {

using engine::Outcome;

// Beyond this the upstream answers at once, so that a simulation always has room.
constexpr std::size_t most_under_way = Simulation::max_in_flight / 2;
constexpr std::size_t most_challenges = 16;

bool was_stopped(const PastRequest& request) {
  return request.outcome.value_or(Outcome::passed) != Outcome::passed;
}

// An invalid request that names a rule may have been forwarded before its upload failed.
bool was_refused(const PastRequest& request) {
  return was_stopped(request) && request.outcome != Outcome::invalid;
}

// Whether its outcome was not the rules' doing.
bool is_beyond_rules(const PastRequest& request) {
  return request.outcome == Outcome::shed || (was_stopped(request) && request.rule.empty()) ||
         request.rule == engine::Cors::limit_name || request.rule == engine::Blocks::rule_name;
}

std::shared_ptr<const identity::User> make_user(std::string_view id) {
  return id.empty() ? nullptr : std::make_shared<const identity::User>(std::string(id));
}

// Guesses what the upstream would have done with a request that never reached it: what it last did
// for the same client, method and path, as far as a fixed table remembers, or else 200 at once.
class Answers {
 public:
  void answer(const PastRequest& request, std::uint64_t client, config::SampleResponse& response) {
    std::size_t digest = std::hash<std::string_view>()(request.path);
    boost::hash_combine(digest, std::hash<std::string_view>()(request.method));
    boost::hash_combine(digest, client);
    Answer& last = answers_[digest % answers_.size()];
    if (!was_refused(request)) {
      last = {digest, was_stopped(request) ? 0 : request.upstream_status,
              std::max(request.duration - request.delay, base::Duration::zero())};
    }
    const Answer answer = last.digest == digest ? last : Answer();
    response.status = answer.status;
    response.takes = answer.takes;
  }

 private:
  struct Answer {
    std::size_t digest = 0;
    int status = 200;
    base::Duration takes{0};
  };

  std::vector<Answer> answers_ = std::vector<Answer>(std::size_t{1} << 16);
};

// Writes over the fields that are there, so that their memory is used again.
class FieldWriter {
 public:
  explicit FieldWriter(std::vector<http::OwnedField>& fields) : fields_(fields) {}
  ~FieldWriter() { fields_.resize(written_); }

  void add_if_any(std::string_view name, std::string_view value) {
    if (!value.empty()) {
      fields_.resize(std::max(fields_.size(), written_ + 1));
      fields_[written_].name = name;
      fields_[written_++].value = value;
    }
  }

 private:
  std::vector<http::OwnedField>& fields_;
  std::size_t written_ = 0;
};

}  // namespace

class Replay::Progress {
 public:
  Progress(engine::Settings settings, std::optional<engine::Settings> against, Evidence evidence)
      : tally_(against ? 2 : 1, settings.ipv6_prefix) {
    add_trial(std::move(settings), evidence);
    if (against) {
      add_trial(std::move(*against), evidence);
    }
  }

  void add(const PastRequest& request) {
    const base::Instant time = std::max(request.time, report_.last);
    report_.late += request.time < time ? 1 : 0;
    report_.first = report_.requests++ == 0 ? time : report_.first;
    report_.last = time;
    tally_.arrive(time);

    const std::size_t number = take_slot();
    Slot& slot = *slots_[number];
    slot.passage.time = time;
    slot.passage.client = tally_.client_digest(request);
    slot.passage.recorded = request.outcome;
    slot.passage.request.peer = request.client;
    slot.passage.request.user = make_user(request.user_id);
    if (is_beyond_rules(request)) {
      ++report_.beyond_rules;
      slot.rulings.fill({request.outcome.value_or(Outcome::passed)});
      conclude(number);
      return;
    }
    restore(request, slot.passage);
    slot.awaited = trials_.size();
    for (Trial& trial : trials_) {
      trial.send(slot.passage, number);
    }
  }

  Report finish() {
    for (Trial& trial : trials_) {
      report_.runs.push_back(trial.finish());
    }
    tally_.complete(report_, trials_);
    return std::move(report_);
  }

 private:
  struct Slot {
    Passage passage;
    Rulings rulings;
    std::size_t awaited = 0;
  };

  void add_trial(engine::Settings settings, const Evidence& evidence) {
    const auto hear = [this, run = trials_.size()](std::size_t number, Ruling ruling) {
      Slot& slot = *slots_[number];
      slot.rulings[run] = ruling;
      if (--slot.awaited == 0) {
        conclude(number);
      }
    };
    if (trials_.emplace_back(std::move(settings), evidence, hear).depends_on_answers()) {
      answers_.emplace();
    }
  }

  std::size_t take_slot() {
    if (free_slots_.empty()) {
      slots_.push_back(std::make_unique<Slot>());
      return slots_.size() - 1;
    }
    const std::size_t number = free_slots_.back();
    free_slots_.pop_back();
    return number;
  }

  void restore(const PastRequest& past, Passage& passage) {
    config::SampleRequest& request = passage.request;
    request.method = past.method;
    request.target = past.path;
    request.host = past.host;
    if (past.host.find(':') != std::string_view::npos) {
      request.host = '[' + request.host + ']';
    }
    restore_fields(past, request.headers);
    passage.patience = past.gave_up ? std::optional(past.duration) : std::nullopt;
    if (answers_) {
      answers_->answer(past, passage.client, passage.response);
    }
    if (slots_.size() - free_slots_.size() > most_under_way) {
      passage.response.takes = {};
    }
  }

  void restore_fields(const PastRequest& past, std::vector<http::OwnedField>& headers) {
    FieldWriter fields(headers);
    fields.add_if_any("User-Agent", past.user_agent);
    fields.add_if_any("Referer", past.referer);
    if (std::ranges::any_of(trials_, [&](const Trial& t) { return t.stands_in_for(past.rule); })) {
      fields.add_if_any(was_stopped(past) ? stopped_by_field : passed_by_field, past.rule);
    }
    if (past.outcome == Outcome::challenged && live_challenges_.size() < most_challenges) {
      live_challenges_.emplace(past.rule);
    }
    for (const std::string& rule : live_challenges_) {
      if (past.outcome && rule != past.rule) {
        fields.add_if_any(cleared_by_field, rule);
      }
    }
  }

  void conclude(std::size_t number) {
    const Slot& slot = *slots_[number];
    tally_.add(slot.passage, slot.rulings);
    report_.recorded += slot.passage.recorded ? 1 : 0;
    report_.reproduced += slot.passage.recorded == slot.rulings[0].outcome ? 1 : 0;
    free_slots_.push_back(number);
  }

  Report report_;
  Tally tally_;
  std::optional<Answers> answers_;
  // The challenges that the records show at work. Those who got past one must have passed it.
  std::set<std::string> live_challenges_;
  std::vector<std::unique_ptr<Slot>> slots_;
  std::vector<std::size_t> free_slots_;
  std::deque<Trial> trials_;
};

Replay::Replay(engine::Settings settings, std::optional<engine::Settings> against,
               Evidence evidence)
    : progress_(std::make_unique<Progress>(std::move(settings), std::move(against), evidence)) {}

Replay::~Replay() = default;

void Replay::add(const PastRequest& request) {
  progress_->add(request);
}

Report Replay::finish() {
  return progress_->finish();
}

std::int64_t arrival_rank(const PastRequest& request) {
  const bool found_no_room =
      was_refused(request) && !request.gave_up && request.delay == base::Duration::zero();
  return request.time.time_since_epoch().count() * 2 + (found_no_room ? 1 : 0);
}

}  // namespace penstock::simulate
