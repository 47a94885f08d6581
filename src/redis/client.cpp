#include "penstock/redis/client.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "topology.hpp"

namespace penstock::redis {
namespace {

using Status = Node::Status;

constexpr std::size_t most_commands = 65536;
constexpr std::size_t most_bytes = std::size_t{32} << 20;
// Nodes that disagree could pass a command round for ever.
constexpr unsigned most_refusals = 8;
constexpr std::size_t most_causes_told = 4;
constexpr base::Duration hold_step{5};

}  // namespace

// Takes each command to its node, and on to another if it is turned away.
class Client::Router final : private Node::Owner {
 public:
  Router(net::Loop& loop, std::shared_ptr<Deployment> deployment, OnChange on_change)
      : deployment_(std::move(deployment)),
        on_change_(std::move(on_change)),
        topology_(loop, *deployment_, *this, [this] { on_news(); }),
        hold_timer_(loop, [this] { release_held(hold_step); }) {}

  const config::Store& settings() const { return deployment_->settings(); }

  bool available(Slot slot) const { return status_of(topology_.node_for(slot)) != Status::failed; }

  bool submit(Slot slot, std::initializer_list<Words> words, const Script* script,
              OnResult on_result) {
    if (!available(slot) || commands_ >= most_commands || bytes_ >= most_bytes) {
      return false;
    }
    Command command{.bytes = format_command(words),
                    .on_result = std::move(on_result),
                    .timeout = settings().timeout,
                    .is_own = false,
                    .script = script,
                    .slot = slot};
    ++commands_;
    bytes_ += command.bytes.size();
    dispatch(std::move(command));
    return true;
  }

 private:
  Status status_of(const Node* node) const {
    if (node == nullptr) {
      return topology_.is_starting() ? Status::starting : Status::failed;
    }
    return node->status();
  }

  Node* node_for(const Command& command) {
    return command.detour ? topology_.node_at(*command.detour) : topology_.node_for(command.slot);
  }

  void dispatch(Command command) {
    Node* node = node_for(command);
    if (status_of(node) == Status::failed) {
      finish(command, {Fate::not_run});
    } else if (node != nullptr && node->status() == Status::ready) {
      node->send(std::move(command));
    } else {
      hold(std::move(command));
    }
  }

  void hold(Command command) {
    held_.push_back(std::move(command));
    hold_timer_.ring_within(hold_step);
  }

  // Waiting is counted in steps rather than by the clock, so a late loop does not use it up.
  void release_held(base::Duration waited) {
    for (Command& command : std::exchange(held_, {})) {
      command.held += waited;
      Node* node = node_for(command);
      if (command.held >= command.timeout && status_of(node) == Status::starting) {
        if (node != nullptr) {
          node->give_up_waiting();
        } else {
          topology_.give_up_waiting();
        }
      }
      dispatch(std::move(command));
    }
  }

  void finish(const Command& command, const Result& result) {
    --commands_;
    bytes_ -= command.bytes.size();
    command.on_result(result);
  }

  void on_reply(Node& node, Command command, Reply reply) override {
    const std::string_view code = error_code(reply);
    const bool in_cluster = settings().kind == config::Store::Kind::cluster;
    if (code == "NOSCRIPT" && command.script != nullptr) {
      send_again(std::move(command));
    } else if (in_cluster && (code == "MOVED" || code == "ASK")) {
      redirect(node, std::move(command), reply);
    } else if (in_cluster && code == "TRYAGAIN") {
      await_migration(std::move(command));
    } else if (shows_unfit_server(reply)) {
      node.fail(fmt::format("says: {}", reply.text()));
      finish(command, {Fate::not_run});
    } else {
      finish(command, {Fate::answered, reply});
    }
  }

  void send_again(Command command) {
    if (++command.refusals > most_refusals) {
      finish(command, {Fate::not_run});
    } else {
      dispatch(std::move(command));
    }
  }

  void redirect(const Node& teller, Command command, Reply reply) {
    const auto place = redirection_target(reply, teller.place());
    Node* target = place ? topology_.node_at(*place) : nullptr;
    if (target == nullptr) {
      finish(command, {Fate::not_run});
      return;
    }
    if (error_code(reply) == "MOVED") {
      command.detour.reset();
      topology_.note_move(command.slot, *target);
    } else {
      command.detour = std::make_unique<http::HostPort>(target->place());
    }
    send_again(std::move(command));
  }

  // Some of its keys have moved, and others not yet.
  void await_migration(Command command) {
    if (command.held >= command.timeout) {
      finish(command, {Fate::not_run});
      return;
    }
    command.detour.reset();
    command.refusals = 0;
    hold(std::move(command));
  }

  void on_lost(Command command, Fate fate) override { finish(command, {fate}); }

  void on_status(Node& node) override {
    topology_.note_status(node);
    // What was held goes ahead of anything that the owner sends when it is told.
    if (node.status() == Status::ready) {
      release_held(base::Duration(0));
    }
    report();
  }

  void on_news() {
    report();
    release_held(base::Duration(0));
  }

  void report() {
    Topology::Health health = topology_.health();
    if (health.status == Status::ready && !causes_told_.empty()) {
      causes_told_.clear();
      on_change_({true, std::move(health.cause)});
    } else if (health.status == Status::failed && causes_told_.size() < most_causes_told &&
               std::ranges::find(causes_told_, health.cause) == causes_told_.end()) {
      causes_told_.push_back(health.cause);
      on_change_({false, std::move(health.cause)});
    }
  }

  std::shared_ptr<Deployment> deployment_;
  OnChange on_change_;
  Topology topology_;
  // Those that wait for a node to start, or for their keys to move.
  std::vector<Command> held_;
  Timer hold_timer_;
  std::size_t commands_ = 0;
  std::size_t bytes_ = 0;
  // Of the present outage.
  std::vector<std::string> causes_told_;
};

Client::Client(net::Loop& loop, std::shared_ptr<Deployment> deployment, OnChange on_change)
    : router_(std::make_unique<Router>(loop, std::move(deployment), std::move(on_change))) {}

Client::~Client() = default;

bool Client::slots_matter() const {
  return router_->settings().kind == config::Store::Kind::cluster;
}

bool Client::available(Slot slot) const {
  return router_->available(slot);
}

bool Client::send(Slot slot, Words command, OnResult on_result) {
  return router_->submit(slot, {command}, nullptr, std::move(on_result));
}

bool Client::call(Slot slot, const Script& script, Words keys, Words arguments,
                  OnResult on_result) {
  const std::string count = std::to_string(keys.size());
  const std::array<std::string_view, 3> head{"EVALSHA", script.digest(), count};
  return router_->submit(slot, {head, keys, arguments}, &script, std::move(on_result));
}

}  // namespace penstock::redis
