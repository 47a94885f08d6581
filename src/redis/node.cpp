#include "node.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "penstock/base/text.hpp"

namespace penstock::redis {
namespace {

using namespace std::chrono_literals;
using Kind = config::Store::Kind;

constexpr base::Duration least_patience = 1s;
constexpr base::Duration heartbeat_gap = 1s;
constexpr base::Duration poll_gap = 5ms;
// The rest between attempts doubles, until a connection has lasted.
constexpr base::Duration shortest_rest = 25ms;
constexpr base::Duration longest_rest = 1s;
constexpr base::Duration lasting = 5s;

std::string_view field_of(Reply pairs, std::string_view name) {
  for (std::size_t index = 0; index < pairs.size(); index += 2) {
    if (pairs[index].text() == name) {
      return pairs[index + 1].text();
    }
  }
  return {};
}

}  // namespace

Node::Node(net::Loop& loop, Deployment& deployment, http::HostPort place, bool is_sentinel,
           Owner& owner)
    : loop_(loop),
      deployment_(deployment),
      place_(std::move(place)),
      is_sentinel_(is_sentinel),
      owner_(owner),
      resolver_(deployment.resolver_for(place_)),
      patience_(std::max(least_patience, deployment.settings().timeout * 2)),
      connection_(loop, *this),
      timer_(loop, [this] { on_timer(); }) {
  timer_.ring_in(0ms);
}

std::string Node::condition() const {
  return fmt::format("{}{} {}", is_sentinel_ ? "the sentinel " : "", place_.to_string(),
                     status_ == Status::failed ? cause_ : "answers");
}

void Node::send(Command command) {
  if (command.detour) {
    say({"ASKING"}, nullptr, patience_);
  }
  connection_.push(std::move(command));
}

void Node::ask(Client::Words words, Client::OnResult on_result) {
  connection_.push({format_command({words}), std::move(on_result), patience_});
}

void Node::give_up_waiting() {
  set_failed(fmt::format("was not ready within {}ms", deployment_.settings().timeout.count()));
}

void Node::fail(const std::string& cause) {
  if (phase_ == Phase::resting) {
    return;
  }
  resolver_->doubt();
  if (std::exchange(phase_, Phase::resting) == Phase::greeting) {
    ++address_;
  } else if (loop_.uptime() - ready_since_ >= lasting) {
    rest_ = 0ms;
  }
  if (addresses_left_ > 0) {
    timer_.ring_in(0ms);
    return;
  }
  timer_.ring_in(std::exchange(rest_, std::clamp(rest_ * 2, shortest_rest, longest_rest)));
  set_failed(cause);
}

void Node::set_failed(const std::string& cause) {
  status_ = Status::failed;
  cause_ = base::printable(cause);
  owner_.on_status(*this);
}

void Node::on_broken(const std::string& cause) {
  fail(cause);
}

void Node::on_reply(Command command, Reply reply) {
  if (command.is_own) {
    command.on_result({Fate::answered, reply});
  } else {
    owner_.on_reply(*this, std::move(command), reply);
  }
}

void Node::on_lost(Command command, Fate fate) {
  if (command.is_own) {
    command.on_result({fate});
  } else {
    owner_.on_lost(std::move(command), fate);
  }
}

void Node::on_timer() {
  if (phase_ == Phase::serving) {
    say({"HELLO", "2"}, &Node::check_role, patience_);
    timer_.ring_in(heartbeat_gap);
  } else if (phase_ == Phase::resting) {
    connect();
  }
}

void Node::connect() {
  const auto found = resolver_->current();
  if (!found || !connection_.idle()) {
    timer_.ring_in(poll_gap);
    return;
  }
  phase_ = Phase::greeting;
  const std::size_t count = found->endpoints.size();
  if (count == 0) {
    addresses_left_ = 0;
    fail("cannot be found: " + found->error);
    return;
  }
  addresses_left_ = (addresses_left_ > 0 ? addresses_left_ : count) - 1;
  const config::Store& store = deployment_.settings();
  const config::Store::Access& access = is_sentinel_ ? store.sentinel_access : store.access;
  connection_.open(found->endpoints[address_ % count], deployment_.session_for(place_.host));
  if (!access.user.empty()) {
    say({"AUTH", access.user, access.password}, &Node::check_login, patience_);
  } else if (!access.password.empty()) {
    say({"AUTH", access.password}, &Node::check_login, patience_);
  }
  if (!is_sentinel_ && store.database != 0) {
    say({"SELECT", std::to_string(store.database)}, &Node::check_success, patience_);
  }
  // Unlike ROLE, this tells the role to a user who may run nothing of an administrator's.
  say({"HELLO", "2"}, &Node::check_role, patience_);
}

void Node::say(std::initializer_list<std::string_view> words, Step next, base::Duration timeout) {
  auto on_result = [this, next](const Result& result) {
    if (next != nullptr && result.fate == Fate::answered && phase_ != Phase::resting) {
      (this->*next)(result.reply);
    }
  };
  connection_.push({format_command({Client::Words(words)}), on_result, timeout});
}

void Node::check_login(Reply reply) {
  // The rest of an error can repeat the command's words.
  if (const std::string_view code = error_code(reply); !code.empty()) {
    fail(fmt::format("refuses the user or the password ({})", code));
  }
}

void Node::check_success(Reply reply) {
  if (reply.kind() == Reply::Kind::error) {
    fail(fmt::format("says: {}", reply.text()));
  }
}

void Node::check_role(Reply reply) {
  const std::string_view mode = field_of(reply, "mode");
  const bool wants_master = !is_sentinel_ && !is_in_cluster();
  if (error_code(reply) == "NOAUTH") {
    fail("needs a password");
  } else if (wants_master && (mode == "cluster" || mode == "sentinel")) {
    fail(fmt::format("runs in {0} mode, and belongs under `store.{0}`", mode));
  } else if (wants_master && field_of(reply, "role") == "replica") {
    fail("is a replica");
  } else if (phase_ == Phase::greeting) {
    // A server that has failed comes back only by being as quick as requests need it to be.
    const bool on_trial = status_ == Status::failed && !is_sentinel_;
    const base::Duration timeout = on_trial ? deployment_.settings().timeout : patience_;
    if (is_in_cluster()) {
      say({"CLUSTER", "INFO"}, &Node::check_probe, timeout);
    } else {
      say({"PING"}, &Node::check_probe, timeout);
    }
  }
}

void Node::check_probe(Reply reply) {
  if (reply.kind() == Reply::Kind::error && error_code(reply) != "NOPERM") {
    check_success(reply);
  } else if (reply.text().find("cluster_state:fail") != std::string_view::npos) {
    fail("says that the cluster is down");
  } else {
    phase_ = Phase::serving;
    status_ = Status::ready;
    addresses_left_ = 0;
    ready_since_ = loop_.uptime();
    timer_.ring_in(heartbeat_gap);
    owner_.on_status(*this);
  }
}

bool Node::is_in_cluster() const {
  return deployment_.settings().kind == Kind::cluster;
}

}  // namespace penstock::redis
