#pragma once

#include <string>
#include <string_view>

// The browser and the operating system that a User-Agent names, by the data of uap-core.
namespace penstock::profile {

struct Product {
  std::string name = "Other";
  // Up to three parts, as in `120.0.6099`. Empty if it is not known.
  std::string version;
};

struct Agent {
  Product browser;
  Product os;
};

// Compiles the data, once, so that no request has to wait for that.
void prepare_agents();

// Each thread remembers a bounded number of agents. The result lasts until its next call.
const Agent& identify_agent(std::string_view user_agent);

}  // namespace penstock::profile
