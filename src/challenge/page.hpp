#pragma once

#include <string>
#include <string_view>

namespace penstock::challenge {

// The page that solves a puzzle. All of it but the puzzle is the same for everyone, and none of it
// comes from the request.
class Page {
 public:
  Page();

  // The value of Content-Security-Policy: the page's own script and style, and nothing else.
  std::string_view policy() const { return policy_; }

  // Replaces `body`. The script is to put `puzzle`, and then its counters, in `cookie`.
  void write(std::string& body, std::string_view cookie, std::string_view puzzle,
             int difficulty) const;

 private:
  std::string opening_;
  std::string script_;
  std::string policy_;
};

}  // namespace penstock::challenge
