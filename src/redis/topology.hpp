#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "node.hpp"

namespace penstock::redis {

// Which node serves each slot. Keeps that current by asking guides: the sentinels, or the nodes of
// a cluster.
class Topology {
 public:
  // `on_news` is called when the slots' nodes, or what is known of them, may have changed.
  Topology(net::Loop& loop, Deployment& deployment, Node::Owner& nodes_owner,
           std::function<void()> on_news);

  // Null if there is none, or none is known.
  Node* node_for(Slot slot) const { return owners_[slot % owners_.size()]; }
  // Null if there are too many.
  Node* node_at(const http::HostPort& place);
  // Nothing has been heard yet, nor gone wrong.
  bool is_starting() const { return is_starting_; }

  struct Health {
    Node::Status status = Node::Status::ready;
    std::string cause;
  };
  // That of the slot which is worst off.
  Health health() const;

  void note_status(const Node& node);
  void note_move(Slot slot, Node& node);
  // Commands have waited too long for the first answer.
  void give_up_waiting();

 private:
  struct Known {
    std::unique_ptr<Node> node;
    base::Duration last_needed{0};
  };

  void on_timer();
  void ask();
  void take_master(const Node& guide, Reply reply);
  void take_slots(const Node& guide, Reply reply);
  void note_trouble(std::string trouble);
  void list_serving();
  void drop_unneeded();

  net::Loop& loop_;
  Deployment& deployment_;
  Node::Owner& nodes_owner_;
  std::function<void()> on_news_;
  std::map<std::string, Known> nodes_;
  std::vector<std::unique_ptr<Node>> sentinels_;
  // Those that the settings name.
  std::vector<Node*> seeds_;
  // One for each slot of a cluster, or else one for all.
  std::vector<Node*> owners_;
  // The same, each once.
  std::vector<Node*> serving_{nullptr};
  Timer timer_;
  // Why a slot may have no node.
  std::string trouble_;
  std::size_t turn_ = 0;
  bool is_starting_ = true;
  bool is_asking_ = false;
};

}  // namespace penstock::redis
