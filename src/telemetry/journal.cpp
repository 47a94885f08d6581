#include "journal.hpp"

#include <algorithm>

namespace penstock::telemetry {
namespace {

// Passing traffic leaves one in this many pages to refusals.
constexpr std::size_t refusals_share = 8;

}  // namespace

// Keeps pages from being written over, so that they can be read without holding up the workers.
class Journal::Reading {
 public:
  enum class Of : std::uint8_t { refusals, all };

  Reading(Journal& journal, Of what) : journal_(journal) {
    const std::scoped_lock lock(journal.mutex_);
    forgotten_until_ = journal.forgotten_until_;
    if (what == Of::all) {
      hold(journal.passed_, &Pen::passed_);
    }
    hold(journal.refused_, &Pen::refused_);
  }
  Reading(const Reading&) = delete;
  Reading& operator=(const Reading&) = delete;
  ~Reading() {
    // The lock orders these reads before the writes of whoever finds a page unused.
    const std::scoped_lock lock(journal_.mutex_);
    pages_.clear();
  }

  std::optional<base::Instant> forgotten_until() const { return forgotten_until_; }

  std::vector<const Entry*> sorted_by(base::Instant Entry::*time) const {
    std::vector<const Entry*> entries;
    for (const auto& page : pages_) {
      page->visit_from(0, [&](const Entry& entry) { entries.push_back(&entry); });
    }
    std::ranges::stable_sort(entries, {}, time);
    return entries;
  }

 private:
  void hold(const std::deque<Filed>& shelf, Pen::Draft Pen::*draft) {
    for (const Filed& filed : shelf) {
      pages_.push_back(filed.page);
    }
    for (const Pen& pen : journal_.pens_) {
      if ((pen.*draft).page) {
        pages_.push_back((pen.*draft).page);
      }
    }
  }

  Journal& journal_;
  std::vector<std::shared_ptr<const Page>> pages_;
  std::optional<base::Instant> forgotten_until_;
};

Journal::Journal(std::size_t memory)
    : most_pages_(std::max(memory / Page::capacity, refusals_share)) {}

Pen& Journal::add_pen() {
  const std::scoped_lock lock(mutex_);
  return pens_.emplace_back();
}

void Journal::set_ipv6_prefix(int bits) {
  const std::scoped_lock lock(mutex_);
  trends_.set_ipv6_prefix(bits);
}

void Journal::write(Pen& pen, const engine::Record& record, base::Moment now) {
  const bool passed = record.outcome == engine::Outcome::passed;
  Pen::Draft& draft = passed ? pen.passed_ : pen.refused_;
  while (!draft.page || !draft.page->append(record, now)) {
    turn_page(draft, passed ? passed_ : refused_);
  }
}

void Journal::turn_page(Pen::Draft& draft, std::deque<Filed>& shelf) {
  const std::scoped_lock lock(mutex_);
  if (draft.page) {
    sum_up(draft);
    shelf.push_back({std::move(draft.page), draft.last_end});
  }
  draft = {.page = take_blank_page()};
}

std::shared_ptr<Page> Journal::take_blank_page() {
  if (passed_.size() + refused_.size() > most_pages_) {
    const bool from_refusals =
        refused_.size() > most_pages_ / refusals_share &&
        (passed_.empty() || refused_.front().last_end < passed_.front().last_end);
    std::deque<Filed>& shelf = from_refusals ? refused_ : passed_;
    Filed oldest = std::move(shelf.front());
    shelf.pop_front();
    forgotten_until_ = std::max(forgotten_until_, std::optional(oldest.last_end));
    if (oldest.page.use_count() == 1) {
      oldest.page->clear();
      return std::move(oldest.page);
    }
  }
  return std::make_shared_for_overwrite<Page>();
}

void Journal::sum_up(Pen::Draft& draft) {
  if (draft.page) {
    draft.summed = draft.page->visit_from(draft.summed, [&](const Entry& entry) {
      trends_.add(entry);
      draft.last_end = entry.ended;
    });
  }
}

void Journal::sum_up_all() {
  for (Pen& pen : pens_) {
    sum_up(pen.passed_);
    sum_up(pen.refused_);
  }
}

Timeline Journal::timeline(base::Moment now, std::chrono::seconds span, std::chrono::seconds step) {
  const std::scoped_lock lock(mutex_);
  sum_up_all();
  return trends_.timeline(now, span, step);
}

TopClients Journal::top_clients(base::Moment now, std::chrono::minutes span, std::size_t most) {
  std::unique_lock lock(mutex_);
  sum_up_all();
  Trends::Candidates candidates = trends_.candidates(now, span);
  lock.unlock();
  return std::move(candidates).rank(most);
}

std::vector<RecentRequest> Journal::refusals(
    base::Moment now, std::size_t most, const std::function<bool(const RecentRequest&)>& wanted) {
  const Reading reading(*this, Reading::Of::refusals);
  std::vector<RecentRequest> found;
  for (auto entries = reading.sorted_by(&Entry::ended); !entries.empty() && found.size() < most;
       entries.pop_back()) {
    RecentRequest request = entries.back()->to_request(now.skew);
    if (!wanted || wanted(request)) {
      found.push_back(std::move(request));
    }
  }
  return found;
}

RecentTraffic Journal::recent_traffic(base::Moment now) {
  const Reading reading(*this, Reading::Of::all);
  std::vector<const Entry*> entries = reading.sorted_by(&Entry::arrived);
  base::Instant since = entries.empty() ? now.time : entries.front()->arrived;
  if (const auto forgotten_until = reading.forgotten_until()) {
    // What is left from before then has gaps, and would make a limit look looser than it is.
    since = *forgotten_until + base::Duration(1);
    std::erase_if(entries, [since](const Entry* entry) { return entry->arrived < since; });
  }
  RecentTraffic traffic{since + now.skew, {}};
  traffic.requests.reserve(entries.size());
  for (const Entry* entry : entries) {
    traffic.requests.push_back(entry->to_request(now.skew));
  }
  return traffic;
}

}  // namespace penstock::telemetry
