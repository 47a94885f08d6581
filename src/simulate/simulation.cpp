#include "simulation.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "penstock/base/text.hpp"

namespace penstock::simulate {
namespace {

// Fills in what a codec would have read.
void read_fields(const std::vector<http::OwnedField>& fields, http::Head& head) {
  head.fields.clear();
  for (const http::OwnedField& field : fields) {
    head.fields.add(field.name, field.value);
  }
  head.content_length = base::parse_number<std::uint64_t>(
      head.fields.find(http::FieldId::content_length).value_or(""));
  head.has_body = head.content_length > 0U;
}

}  // namespace

void read_request(const config::SampleRequest& request, http::RequestHead& head) {
  head.method = request.method;
  head.target = request.target;
  read_fields(request.headers, head);
  if (!head.fields.has(http::FieldId::host)) {
    head.fields.add("Host", request.host);
  }
}

// One request that is under way. Reused, as the proxy reuses its exchanges.
struct Simulation::Flight final : base::Waker {
  explicit Flight(Simulation& owner) : simulation(&owner) { transaction.set_waker(*this); }

  void wake() override {
    if (undecided) {
      simulation->schedule(*this, simulation->now_);
    }
  }

  Simulation* simulation;
  engine::Transaction transaction;
  http::RequestHead request;
  http::ResponseHead answer;
  std::string_view body;
  const config::SampleResponse* response = nullptr;
  Label label;
  // Its next event is a wake while this holds, and the upstream's answer afterwards.
  bool undecided = false;
  base::Instant leaves_at;
  std::optional<Agenda::iterator> event;
};

Simulation::Simulation(std::shared_ptr<const engine::Policy> policy, base::Instant start,
                       Observer observer)
    : engine_(std::move(policy)), now_(start), observer_(std::move(observer)) {}

Simulation::~Simulation() = default;

void Simulation::advance_to(base::Instant time) {
  while (!agenda_.empty() && agenda_.begin()->first <= time) {
    now_ = agenda_.begin()->first;
    Flight& flight = *agenda_.begin()->second;
    unschedule(flight);
    if (!flight.undecided) {
      answer(flight);
    } else if (now_ < flight.leaves_at) {
      follow(flight, engine_.on_wake(flight.transaction, {now_}));
    } else {
      flight.undecided = false;
      finish(flight);
    }
  }
  now_ = time;
}

bool Simulation::send(const config::SampleRequest& request, const config::SampleResponse& response,
                      Label label, std::optional<base::Duration> patience) {
  if (idle_.empty()) {
    if (flights_.size() == max_in_flight) {
      return false;
    }
    idle_.push_back(flights_.emplace_back(std::make_unique<Flight>(*this)).get());
  }
  Flight& flight = *idle_.back();
  idle_.pop_back();
  flight.body = request.body;
  flight.response = &response;
  flight.label = label;
  flight.undecided = true;
  flight.leaves_at = patience ? now_ + *patience : base::Instant::max();
  flight.transaction.assume_user(request.user);
  flight.transaction.assume_location(request.location.get());
  read_request(request, flight.request);
  const http::Arrival arrival{request.peer, request.secure, "simulated"};
  const engine::Step step = engine_.on_request(flight.transaction, flight.request, arrival, {now_});
  if (claims_observer_) {
    claims_observer_(label, flight.transaction.claims());
  }
  follow(flight, step);
  advance_to(now_);
  return true;
}

void Simulation::drain() {
  while (!agenda_.empty()) {
    advance_to(agenda_.begin()->first);
  }
}

void Simulation::follow(Flight& flight, engine::Step step) {
  if (std::holds_alternative<engine::ReadBody>(step)) {
    step = engine_.on_body(flight.transaction, flight.body, {now_});
  }
  if (const auto* ask = std::get_if<engine::Ask>(&step)) {
    step = engine::Wait{ask->until};
  }
  if (const auto* wait = std::get_if<engine::Wait>(&step)) {
    schedule(flight, std::clamp(wait->until, now_, flight.leaves_at));
    return;
  }
  flight.undecided = false;
  unschedule(flight);
  const base::Instant answered = now_ + flight.response->takes;
  if (!std::holds_alternative<engine::Forward>(step)) {
    finish(flight);
  } else if (answered == now_ && (agenda_.empty() || agenda_.begin()->first > now_)) {
    answer(flight);
  } else {
    schedule(flight, answered);
  }
}

// A status of zero stands for no answer at all.
void Simulation::answer(Flight& flight) {
  if (flight.response->status != 0) {
    flight.answer.status = flight.response->status;
    read_fields(flight.response->headers, flight.answer);
    engine_.on_answer(flight.transaction, flight.answer, {now_});
    engine::Engine::on_answer_body(flight.transaction, flight.response->body);
  }
  finish(flight);
}

void Simulation::finish(Flight& flight) {
  engine_.on_finish(flight.transaction, {now_});
  observer_(flight.label, flight.transaction);
  flight.transaction.release();
  idle_.push_back(&flight);
}

// A flight has one event, the earliest that was asked for.
void Simulation::schedule(Flight& flight, base::Instant time) {
  if (!flight.event || time < (*flight.event)->first) {
    unschedule(flight);
    flight.event = agenda_.emplace(time, &flight);
  }
}

void Simulation::unschedule(Flight& flight) {
  if (flight.event) {
    agenda_.erase(*flight.event);
    flight.event.reset();
  }
}

}  // namespace penstock::simulate
