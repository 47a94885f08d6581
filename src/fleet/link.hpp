#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/intrusive/list.hpp>
#include <boost/intrusive/set.hpp>

#include "docket.hpp"
#include "lane.hpp"
#include "penstock/base/keyed_hash.hpp"
#include "penstock/fleet/fleet.hpp"
#include "recent_verdicts.hpp"

namespace penstock::fleet {

// One worker's dealings with one store.
class Link final : public limit::SharedStore {
 public:
  // `instances` holds until the store tells better.
  Link(net::Loop& loop, std::shared_ptr<Fleet> fleet, const Timing& timing, std::int64_t instances);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() = default;

  limit::SharedStack::Handle open(base::Waker* waker) override;

  // For its member.

  bool is_of(const Fleet* fleet) const { return fleet == fleet_.get(); }
  void on_reload();
  void examine(const limit::Demand& demand, const Fingerprint& print, limit::Examination what,
               OnReport on_report);
  // Call it about ten times a second.
  void tend();
  bool is_quiet() const;
  // A reload has replaced it. It is finished once its requests are, and the store has heard of
  // them.
  void retire() { retired_at_ = uptime(); }
  bool is_finished() const;

  // For its dockets and lanes.

  Fleet& fleet() const { return *fleet_; }
  const config::Store& settings() const { return fleet_->settings(); }
  const Timing& timing() const { return timing_; }
  base::Instant now() const { return timing_.clock ? timing_.clock() : loop_.clock().now().time; }
  base::Duration uptime() const { return loop_.uptime(); }
  redis::Client& client() { return client_; }
  RecentVerdicts& verdicts() { return verdicts_; }
  std::uint64_t caller() const { return caller_; }
  std::int64_t instances() const { return instances_; }

  // Until the first roll call ends, digests are of no use.
  bool is_starting() const { return state_ == State::starting; }
  std::uint64_t digest(const Fingerprint& print) const {
    return hash_({print.data(), print.size()});
  }
  Lane& lane_of(std::uint64_t digest) { return lanes_[(digest >> 32) % lanes_.size()]; }
  // Sends an order for one key.
  void tell(const Fingerprint& print, Order order);
  void flush_soon();
  // With no cause, the client's own stands.
  void note_failure(std::string_view cause);

  // A docket leaves these by unlinking itself.
  void add_sleeper(Docket& docket) { sleepers_.insert(docket); }
  void add_holder(Docket& docket);
  void wake(std::uint64_t ticket);
  void renew_leases(const Lane& lane);
  void close(Docket& docket) { spare_.push_back(&docket); }

 private:
  enum class State : std::uint8_t { starting, alone, joined };

  // An operator's question. Its callback is left to `tend`, since a lane must not be re-entered.
  struct Examiner final : Asker {
    bool awaits(std::uint64_t /*ticket*/) const override { return true; }
    void on_answers(std::span<const Answer> answers, base::Instant store_time,
                    base::Instant now) override;
    void on_silence() override { is_done = true; }

    OnReport on_report;
    std::optional<limit::KeyReport> report;
    bool is_done = false;
  };

  struct TicketOf {
    using type = std::uint64_t;
    type operator()(const Docket& docket) const { return docket.ticket(); }
  };
  using NoSize = boost::intrusive::constant_time_size<false>;

  void call_roll();
  void on_roll(const redis::Result& result);
  void on_roll_missed(std::string_view cause);
  void wake_all();
  void deliver_reports();
  void renew_due_leases();
  void report_health();

  net::Loop& loop_;
  std::shared_ptr<Fleet> fleet_;
  const Timing& timing_;
  std::uint64_t caller_;
  base::KeyedHash::Secret secret_;
  base::KeyedHash hash_;
  State state_ = State::starting;
  std::optional<base::Duration> retired_at_;

  std::int64_t instances_;
  int rolls_with_fewer_ = 0;
  bool calling_roll_ = false;
  base::Duration next_roll_{0};

  std::string cause_;
  // Set until the store has been well for a while.
  std::optional<base::Duration> troubled_at_;
  bool outage_is_noted_ = false;

  redis::Client client_;
  std::deque<Lane> lanes_;
  bool flush_is_posted_ = false;
  RecentVerdicts verdicts_;
  std::list<Examiner> examiners_;

  // Orders point to dockets, so those are reused and never freed.
  std::deque<Docket> dockets_;
  std::vector<Docket*> spare_;
  std::uint64_t last_ticket_ = 0;
  boost::intrusive::set<Docket, boost::intrusive::key_of_value<TicketOf>, NoSize> sleepers_;
  // Those with leases, in the order in which they are due.
  boost::intrusive::list<Docket, NoSize> holders_;
};

}  // namespace penstock::fleet
