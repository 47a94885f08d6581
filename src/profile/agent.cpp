#include "penstock/profile/agent.hpp"

#include <algorithm>
#include <functional>

#include "recognizer.hpp"

namespace penstock::profile {
namespace {

// Real agents are shorter, and the time for one grows with its length.
constexpr std::size_t longest_agent = 512;

constexpr std::string_view uap_core =
#include "embedded/uap-core.inc"
    ;

struct Recognizers {
  Recognizer browsers{uap_core, "user_agent_parsers"};
  Recognizer systems{uap_core, "os_parsers"};
};

const Recognizers& recognizers() {
  static const Recognizers compiled;
  return compiled;
}

// An agent belongs to one small set, which keeps its entries in the order of their last use.
class AgentCache {
 public:
  const Agent& find(std::string_view text) {
    Set& set = sets_[std::hash<std::string_view>()(text) % sets_.size()];
    auto* entry = std::ranges::find(set, text, &Entry::text);
    if (entry == set.end()) {
      entry = &set.back();
      entry->text = text;
      entry->agent = {recognizers().browsers.recognize(text),
                      recognizers().systems.recognize(text)};
    }
    std::rotate(set.begin(), entry, entry + 1);
    return set.front().agent;
  }

 private:
  // An unused one is right for the empty text, which names nothing.
  struct Entry {
    std::string text;
    Agent agent;
  };
  using Set = std::array<Entry, 4>;

  std::vector<Set> sets_{1024};
};

}  // namespace

void prepare_agents() {
  recognizers();
}

const Agent& identify_agent(std::string_view user_agent) {
  thread_local AgentCache cache;
  return cache.find(user_agent.substr(0, longest_agent));
}

}  // namespace penstock::profile
