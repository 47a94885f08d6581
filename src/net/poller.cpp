#include "poller.hpp"

#include <sys/epoll.h>

#include <array>
#include <span>
#include <thread>

#include <boost/asio/post.hpp>

namespace penstock::net {
namespace {

// Few enough that the requests of a turn stay in the CPU's cache between its stages.
constexpr int events_per_turn = 48;
// Then timers and other threads' posts get theirs.
constexpr int most_turns_in_a_row = 4;

}  // namespace

Poller::Poller(boost::asio::io_context& context, Clock& clock)
    : epoll_(context, epoll_create1(EPOLL_CLOEXEC)), clock_(clock) {
  await_events();
}

bool Poller::watch(int descriptor, Pollable& pollable) {
  epoll_event interest{EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, {.ptr = &pollable}};
  return epoll_ctl(epoll_.native_handle(), EPOLL_CTL_ADD, descriptor, &interest) == 0;
}

void Poller::await_events() {
  epoll_.async_wait(decltype(epoll_)::wait_read, [this](const boost::system::error_code& closed) {
    if (!closed) {
      take_turns();
    }
  });
}

void Poller::take_turns() {
  bool caught_up = false;
  for (int turn = 0; turn < most_turns_in_a_row && !caught_up; ++turn) {
    caught_up = read_all() < events_per_turn;
    handle_all();
    write_all();
  }
  if (caught_up && !pacer_.is_crowded()) {
    await_events();
    return;
  }
  // By way of Asio, so that timers and wake-ups wait for one rest at most.
  boost::asio::post(epoll_.get_executor(), [this, caught_up] {
    if (caught_up) {
      std::this_thread::sleep_for(Pacer::rest);
    }
    take_turns();
  });
}

int Poller::read_all() {
  std::array<epoll_event, events_per_turn> events;
  const int count = epoll_wait(epoll_.native_handle(), events.data(), events_per_turn, 0);
  for (const epoll_event& event : std::span(events).first(std::max(count, 0))) {
    auto* pollable = static_cast<Pollable*>(event.data.ptr);
    if (pollable->note_events(event.events)) {
      pollable->reads_left = Pollable::reads_per_turn;
      pollable->stager->read_ahead();
      ready_.emplace_back(pollable);
    }
  }
  return count;
}

void Poller::handle_all() {
  const Clock::Hold hold(clock_);
  pacer_.begin_turn(clock_.uptime());
  handling_ = true;
  for (const Pollable::Ref& pollable : ready_) {
    pacer_.note_event(pollable->stamp);
    pollable->tell_watcher();
  }
  handling_ = false;
  ready_.clear();
}

void Poller::write_all() {
  for (const Pollable::Ref& pollable : writers_) {
    pollable->write_is_deferred = false;
    if (pollable->stager != nullptr) {
      pollable->stager->write_behind();
    }
  }
  const Clock::Hold hold(clock_);
  for (const Pollable::Ref& pollable : writers_) {
    pollable->tell_watcher();
  }
  writers_.clear();
}

bool Poller::defer_write(Pollable& pollable) {
  if (handling_ && !std::exchange(pollable.write_is_deferred, true)) {
    writers_.emplace_back(&pollable);
  }
  return handling_;
}

void Poller::line_up(Pollable& pollable) {
  if (!std::exchange(pollable.in_line, true)) {
    boost::asio::post(epoll_.get_executor(), [waiting = Pollable::Ref(&pollable)] {
      waiting->in_line = false;
      waiting->reads_left = Pollable::reads_per_turn;
      waiting->tell_watcher();
    });
  }
}

}  // namespace penstock::net
