#include "connection.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

namespace penstock::redis {
namespace {

constexpr std::size_t forced_read_size = std::size_t{64} * 1024;
constexpr base::Duration least_grace{1};

}  // namespace

Connection::Connection(net::Loop& loop, Owner& owner)
    : loop_(loop), owner_(owner), timer_(loop, [this] { judge(); }) {}

void Connection::open(const net::Endpoint& endpoint, net::TlsSession tls) {
  channel_.input().release();
  channel_.output().release();
  reader_ = Reader();
  taught_.clear();
  channel_.socket().connect(loop_, endpoint, *this, std::move(tls));
  is_open_ = true;
}

void Connection::push(Command command) {
  net::Buffer& output = channel_.output();
  const std::size_t before = output.size();
  ++pushed_;
  if (command.script != nullptr && taught_.try_emplace(command.script, pushed_).second) {
    output.append(with_source(command.bytes, *command.script));
  } else {
    output.append(command.bytes);
  }
  owed_.push_back({std::move(command), pushed_, output.size() - before});
  if (++fresh_ == 1 && !channel_.socket().defer_write()) {
    loop_.post([weak = std::weak_ptr(self_)] {
      if (const auto self = weak.lock()) {
        (*self)->flush();
      }
    });
  }
}

void Connection::on_ready() {
  net::Io result = net::Io::ok;
  while (result == net::Io::ok) {
    if (!take_input()) {
      return;
    }
    result = channel_.fill();
  }
  if (result == net::Io::blocked) {
    flush();
  } else {
    fail_by_socket();
  }
}

void Connection::flush() {
  if (!is_open_ || (!channel_.output().empty() && channel_.socket().defer_write())) {
    return;
  }
  if (channel_.flush() == net::Io::failed) {
    fail_by_socket();
    return;
  }
  // The server's time starts only now, however long this loop has kept the commands.
  const base::Duration now = loop_.uptime();
  base::Duration shortest = base::Duration::max();
  for (; fresh_ > 0; --fresh_) {
    Owed& owed = owed_[owed_.size() - fresh_];
    owed.due = now + owed.command.timeout;
    shortest = std::min(shortest, owed.command.timeout);
  }
  if (shortest != base::Duration::max()) {
    timer_.ring_within(shortest);
  }
}

// False if that has ended the connection.
bool Connection::take_input() {
  reader_.feed(channel_.input().view());
  channel_.input().release();
  while (const std::optional<Reply> reply = reader_.next()) {
    if (owed_.empty()) {
      fail("has sent a reply to no command");
      return false;
    }
    Owed owed = std::move(owed_.front());
    owed_.pop_front();
    fresh_ = std::min(fresh_, owed_.size());
    if (error_code(*reply) == "NOSCRIPT") {
      // The source is sent once for a whole pipeline of calls that were turned away.
      std::erase_if(taught_, [&](const auto& entry) { return entry.second < owed.number; });
    }
    owner_.on_reply(std::move(owed.command), *reply);
  }
  if (reader_.failed()) {
    fail("does not speak the Redis protocol");
  }
  return is_open_;
}

// Replies may be waiting of which a late loop has not heard yet.
void Connection::read_regardless() {
  while (channel_.socket().connected() && take_input()) {
    const net::Transfer transfer =
        channel_.socket().read(channel_.input().prepare(forced_read_size));
    if (transfer.result != net::Io::ok) {
      return;
    }
    channel_.input().commit(transfer.size);
  }
}

// The owner's commands fall due in order, but the client's own before them may have more time.
Connection::Owed* Connection::most_urgent() {
  Owed* urgent = nullptr;
  for (Owed& owed : owed_) {
    if (urgent == nullptr || owed.due < urgent->due) {
      urgent = &owed;
    }
    if (!owed.command.is_own) {
      break;
    }
  }
  return urgent == nullptr || urgent->due == base::Duration::max() ? nullptr : urgent;
}

void Connection::judge() {
  const base::Duration now = loop_.uptime();
  if (const Owed* urgent = most_urgent(); urgent != nullptr && urgent->due <= now) {
    read_regardless();
  }
  Owed* urgent = most_urgent();
  if (urgent == nullptr) {
    return;
  }
  if (urgent->due <= now) {
    if (std::exchange(urgent->had_grace, true)) {
      fail(fmt::format("has not answered within {}ms", urgent->command.timeout.count()));
      return;
    }
    // What held this loop up may have held up the server too, or kept bytes from reaching it.
    urgent->due =
        loop_.uptime() + std::clamp(now - urgent->due, least_grace, urgent->command.timeout);
  }
  timer_.ring_in(std::max(urgent->due - loop_.uptime(), least_grace));
}

void Connection::fail_by_socket() {
  const std::error_code error = channel_.socket().error();
  fail(error ? "cannot be reached: " + error.message() : "has closed the connection");
}

void Connection::fail(const std::string& cause) {
  std::deque<Owed> lost = std::exchange(owed_, {});
  std::size_t written = lost.size();
  for (std::size_t left = channel_.output().size();
       written > 0 && lost[written - 1].size <= left;) {
    left -= lost[--written].size;
  }
  fresh_ = 0;
  is_open_ = false;
  channel_.socket().close();
  channel_.output().release();
  owner_.on_broken(cause);
  for (std::size_t index = 0; index < lost.size(); ++index) {
    owner_.on_lost(std::move(lost[index].command),
                   index < written ? Fate::may_have_run : Fate::not_run);
  }
}

}  // namespace penstock::redis
