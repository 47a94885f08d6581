#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "page.hpp"
#include "trends.hpp"

namespace penstock::telemetry {

// The pages that one worker is writing.
class Pen {
 private:
  friend class Journal;

  struct Draft {
    // Null until there is something to write.
    std::shared_ptr<Page> page;
    // How much of it the trends have had, and when the last of that ended.
    std::size_t summed = 0;
    base::Instant last_end;
  };

  Draft passed_;
  Draft refused_;
};

// The latest requests of all workers. A worker writes to pages of its own, and takes the lock only
// to hand in a full one. Trends are worked out from the pages, then or when somebody asks.
class Journal {
 public:
  explicit Journal(std::size_t memory);

  Pen& add_pen();
  void set_ipv6_prefix(int bits);
  void write(Pen& pen, const engine::Record& record, base::Moment now);

  Timeline timeline(base::Moment now, std::chrono::seconds span, std::chrono::seconds step);
  TopClients top_clients(base::Moment now, std::chrono::minutes span, std::size_t most);
  std::vector<RecentRequest> refusals(base::Moment now, std::size_t most,
                                      const std::function<bool(const RecentRequest&)>& wanted);
  RecentTraffic recent_traffic(base::Moment now);

 private:
  class Reading;

  struct Filed {
    std::shared_ptr<Page> page;
    base::Instant last_end;
  };

  void turn_page(Pen::Draft& draft, std::deque<Filed>& shelf);
  std::shared_ptr<Page> take_blank_page();
  void sum_up(Pen::Draft& draft);
  void sum_up_all();

  std::size_t most_pages_;
  std::mutex mutex_;
  std::list<Pen> pens_;
  // Oldest first.
  std::deque<Filed> passed_;
  std::deque<Filed> refused_;
  // No request that has been forgotten ended later.
  std::optional<base::Instant> forgotten_until_;
  Trends trends_;
};

}  // namespace penstock::telemetry
