#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "penstock/config/rule_tests.hpp"
#include "penstock/engine/engine.hpp"

namespace penstock::simulate {

// Makes the head that a codec would have read. It points into the sample.
void read_request(const config::SampleRequest& request, http::RequestHead& head);

// Plays the proxy's part for an engine, on a clock that jumps from one event to the next. Events of
// one instant happen in the order in which they were scheduled, and before any new request.
class Simulation {
 public:
  static constexpr std::size_t max_in_flight = 100'000;

  // The caller's own numbers for a request.
  struct Label {
    std::size_t step = 0;
    std::int64_t repeat = 0;
  };

  // Sees each request once it has finished. The transaction lasts only for the call.
  using Observer = std::function<void(Label, const engine::Transaction&)>;

  // Sees the limits that a request matched on its arrival.
  using ClaimsObserver = std::function<void(Label, std::span<const limit::Claim>)>;

  Simulation(std::shared_ptr<const engine::Policy> policy, base::Instant start, Observer observer);
  ~Simulation();

  void set_shared_store(limit::SharedStore* store) { engine_.set_shared_store(store); }
  void observe_claims(ClaimsObserver observer) { claims_observer_ = std::move(observer); }

  // Runs what is due up to and at this time, which must not be in the past.
  void advance_to(base::Instant time);
  // Both samples must last until the request has finished. False if too many are under way.
  // With `patience`, its client leaves if it is still in a queue after so long.
  bool send(const config::SampleRequest& request, const config::SampleResponse& response,
            Label label, std::optional<base::Duration> patience = std::nullopt);
  // Runs until every request has finished.
  void drain();

 private:
  struct Flight;
  using Agenda = std::multimap<base::Instant, Flight*>;

  void follow(Flight& flight, engine::Step step);
  void answer(Flight& flight);
  void finish(Flight& flight);
  void schedule(Flight& flight, base::Instant time);
  void unschedule(Flight& flight);

  engine::Engine engine_;
  base::Instant now_;
  Observer observer_;
  ClaimsObserver claims_observer_;
  Agenda agenda_;
  std::vector<std::unique_ptr<Flight>> flights_;
  std::vector<Flight*> idle_;
};

}  // namespace penstock::simulate
