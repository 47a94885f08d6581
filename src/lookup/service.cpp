#include "penstock/lookup/service.hpp"

#include <deque>
#include <list>
#include <thread>

#include "errand.hpp"

namespace penstock::lookup {
namespace {

// The rest wait their turn, so that a burst of new sessions does not swamp the application.
constexpr std::size_t most_at_once = 64;

class Service {
 public:
  explicit Service(const identity::LookupSettings& settings)
      : directory_(settings, [this](identity::Question question) { post(std::move(question)); }),
        pool_(std::make_unique<upstream::Pool>(loop_)) {
    pool_->configure(make_target(settings));
    thread_ = std::thread([this] { run(); });
  }
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service() {
    loop_.stop();
    thread_.join();
  }

  identity::Directory& directory() { return directory_; }

 private:
  struct Waiting {
    identity::Question question;
    // In the loop's uptime.
    base::Duration deadline;
  };

  void run() {
    loop_.run();
    // Their buffers belong to this thread.
    errands_.clear();
    pool_.reset();
  }

  void post(identity::Question question) {
    loop_.post([this, question = std::move(question)]() mutable {
      waiting_.push_back({std::move(question), loop_.uptime() + directory_.settings().timeout});
      dispatch();
    });
  }

  // Each errand ends by its deadline, which is before that of any question behind it.
  void dispatch() {
    errands_.remove_if([](const Errand& errand) { return errand.ended(); });
    for (; !waiting_.empty() && errands_.size() < most_at_once; waiting_.pop_front()) {
      Waiting& next = waiting_.front();
      const base::Duration time_left = next.deadline - loop_.uptime();
      if (time_left.count() > 0) {
        errands_.emplace_back(loop_, *pool_, directory_, std::move(next.question), time_left,
                              [this] { loop_.post([this] { dispatch(); }); });
      } else {
        directory_.give_up(next.question, identity::Silence::timeout);
      }
    }
  }

  net::Loop loop_;
  identity::Directory directory_;
  std::unique_ptr<upstream::Pool> pool_;
  std::deque<Waiting> waiting_;
  std::list<Errand> errands_;
  std::thread thread_;
};

}  // namespace

std::shared_ptr<identity::Directory> start_directory(const identity::LookupSettings& settings) {
  const auto service = std::make_shared<Service>(settings);
  return {service, &service->directory()};
}

}  // namespace penstock::lookup
