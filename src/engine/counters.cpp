#include "penstock/engine/counters.hpp"

namespace penstock::engine {

std::shared_ptr<admission::Gate> Counters::gate(const std::string& name) {
  const std::scoped_lock lock(named_gates_mutex_);
  std::erase_if(named_gates_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<admission::Gate> gate = named_gates_[name].lock();
  if (!gate) {
    named_gates_[name] = gate = std::make_shared<admission::Gate>();
  }
  return gate;
}

}  // namespace penstock::engine
