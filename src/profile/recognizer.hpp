#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include <re2/filtered_re2.h>
#include <re2/set.h>

#include "penstock/profile/agent.hpp"

namespace penstock::profile {

// One of uap-core's lists of expressions, of which the first that matches names the product. One
// pass over an agent finds the words that the expressions need, so that few are tried.
class Recognizer {
 public:
  // `list` is a top-level key of `data`, which is regexes.yaml. Throws base::Error if it is unfit.
  Recognizer(std::string_view data, std::string_view list);

  Product recognize(std::string_view agent) const;

 private:
  // The name, and three parts of a version. `$1` is the expression's first group.
  using Templates = std::array<std::string, 4>;

  void add(std::string_view key, const std::string& value);

  re2::FilteredRE2 expressions_;
  std::vector<Templates> templates_;
  RE2::Set words_;
};

}  // namespace penstock::profile
