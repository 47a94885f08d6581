#include "topology.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "penstock/base/text.hpp"

namespace penstock::redis {
namespace {

using namespace std::chrono_literals;
using Kind = config::Store::Kind;
using Status = Node::Status;

// Between questions while something is amiss.
constexpr base::Duration short_gap = 100ms;
// A master that has been replaced goes on taking writes, so only a sentinel can tell.
constexpr base::Duration sentinel_gap = 250ms;
// A cluster tells of its own changes, with MOVED.
constexpr base::Duration cluster_gap = 5s;
constexpr base::Duration keep_unneeded = 10s;
constexpr std::size_t most_nodes = 1024;

}  // namespace

Topology::Topology(net::Loop& loop, Deployment& deployment, Node::Owner& nodes_owner,
                   std::function<void()> on_news)
    : loop_(loop),
      deployment_(deployment),
      nodes_owner_(nodes_owner),
      on_news_(std::move(on_news)),
      owners_(deployment.settings().kind == Kind::cluster ? slot_count : 1),
      timer_(loop, [this] { on_timer(); }) {
  const config::Store& store = deployment.settings();
  for (const http::HostPort& place : store.addresses) {
    if (store.kind == Kind::sentinel) {
      sentinels_.push_back(std::make_unique<Node>(loop, deployment, place, true, nodes_owner));
      seeds_.push_back(sentinels_.back().get());
    } else if (Node* node = node_at(place)) {
      seeds_.push_back(node);
    }
  }
  if (store.kind == Kind::single) {
    owners_ = serving_ = seeds_;
    is_starting_ = false;
  } else {
    timer_.ring_in(short_gap);
  }
}

Node* Topology::node_at(const http::HostPort& place) {
  const std::string name = place.to_string();
  if (nodes_.size() >= most_nodes && !nodes_.contains(name)) {
    return nullptr;
  }
  Known& known = nodes_[name];
  if (!known.node) {
    known.node = std::make_unique<Node>(loop_, deployment_, place, false, nodes_owner_);
  }
  known.last_needed = loop_.uptime();
  return known.node.get();
}

Topology::Health Topology::health() const {
  Health health;
  for (const Node* node : serving_) {
    if (node == nullptr) {
      return {is_starting_ ? Status::starting : Status::failed, trouble_};
    }
    if (node->status() == Status::failed) {
      return {Status::failed, node->condition()};
    }
    if (node->status() == Status::starting) {
      health.status = Status::starting;
    }
  }
  health.cause =
      owners_.size() == 1 ? owners_.front()->condition() : "all of the cluster's masters answer";
  return health;
}

void Topology::note_status(const Node& node) {
  if (deployment_.settings().kind == Kind::single) {
    return;
  }
  const auto has_failed = [](const Node* seed) { return seed->status() == Status::failed; };
  if (node.status() == Status::failed && std::ranges::all_of(seeds_, has_failed)) {
    note_trouble(node.condition());
  }
  timer_.ring_within(node.status() == Status::ready ? 0ms : short_gap);
}

void Topology::note_move(Slot slot, Node& node) {
  owners_[slot % owners_.size()] = &node;
  if (std::ranges::find(serving_, &node) == serving_.end()) {
    serving_.push_back(&node);
  }
  // Other slots have probably moved too.
  timer_.ring_within(short_gap);
}

void Topology::give_up_waiting() {
  note_trouble(fmt::format("no {} has answered within {}ms",
                           sentinels_.empty() ? "node of the cluster" : "sentinel",
                           deployment_.settings().timeout.count()));
  on_news_();
}

void Topology::note_trouble(std::string trouble) {
  trouble_ = std::move(trouble);
  is_starting_ = false;
}

void Topology::on_timer() {
  const Status status = health().status;
  const base::Duration usual_gap = sentinels_.empty() ? cluster_gap : sentinel_gap;
  timer_.ring_in(status == Status::ready ? usual_gap : short_gap);
  if (!is_asking_) {
    drop_unneeded();
    // The last guide may be behind the times.
    turn_ += status == Status::failed ? 1 : 0;
    ask();
  }
}

void Topology::ask() {
  std::vector<Node*> guides = seeds_;
  if (sentinels_.empty()) {
    guides.insert(guides.end(), serving_.begin(), serving_.end());
  }
  std::erase_if(
      guides, [](const Node* node) { return node == nullptr || node->status() != Status::ready; });
  if (guides.empty()) {
    return;
  }
  Node* guide = guides[turn_ % guides.size()];
  const auto on_result = [this, guide](const Result& result) {
    is_asking_ = false;
    if (result.fate != Fate::answered) {
      return;
    }
    if (result.reply.kind() == Reply::Kind::error) {
      ++turn_;
      note_trouble(fmt::format("{} says: {}", guide->place().to_string(),
                               base::printable(result.reply.text())));
    } else if (sentinels_.empty()) {
      take_slots(*guide, result.reply);
    } else {
      take_master(*guide, result.reply);
    }
    list_serving();
    if (health().status != Status::ready) {
      timer_.ring_within(short_gap);
    }
    on_news_();
  };
  is_asking_ = true;
  if (sentinels_.empty()) {
    guide->ask(std::array<std::string_view, 2>{"CLUSTER", "SLOTS"}, on_result);
  } else {
    guide->ask(std::array<std::string_view, 3>{"SENTINEL", "get-master-addr-by-name",
                                               deployment_.settings().master},
               on_result);
  }
}

void Topology::take_master(const Node& guide, Reply reply) {
  const auto place =
      announced_place(reply[0].text(),
                      base::parse_number<std::int64_t>(reply[1].text()).value_or(0), guide.place());
  if (Node* master = place ? node_at(*place) : nullptr) {
    owners_.front() = master;
    is_starting_ = false;
  } else {
    ++turn_;
    note_trouble(fmt::format("the sentinel {} knows no master named `{}`",
                             guide.place().to_string(), deployment_.settings().master));
  }
}

// Each range is its first slot, its last, its master and then its replicas.
void Topology::take_slots(const Node& guide, Reply reply) {
  std::ranges::fill(owners_, nullptr);
  for (std::size_t index = 0; index < reply.size(); ++index) {
    const Reply range = reply[index];
    const std::int64_t first = range[0].integer();
    const std::int64_t last = range[1].integer();
    const auto place = announced_place(range[2][0].text(), range[2][1].integer(), guide.place());
    if (place && first >= 0 && first <= last && std::cmp_less(last, slot_count)) {
      std::fill(owners_.begin() + first, owners_.begin() + last + 1, node_at(*place));
    }
  }
  note_trouble(fmt::format("{} knows no master for some slots", guide.place().to_string()));
}

void Topology::list_serving() {
  serving_.clear();
  std::ranges::unique_copy(owners_, std::back_inserter(serving_));
  std::ranges::sort(serving_);
  serving_.erase(std::unique(serving_.begin(), serving_.end()), serving_.end());
}

void Topology::drop_unneeded() {
  std::erase_if(nodes_, [this](const auto& entry) {
    const Node* node = entry.second.node.get();
    return loop_.uptime() - entry.second.last_needed > keep_unneeded && node->idle() &&
           std::ranges::find(serving_, node) == serving_.end() &&
           std::ranges::find(seeds_, node) == seeds_.end();
  });
}

}  // namespace penstock::redis
