#pragma once

#include <string>
#include <string_view>

// The look of every page that Penstock shows a visitor. A flood of refusals sends each byte of it.
namespace penstock::challenge {

constexpr std::string_view page_style =
    "html{color-scheme:light dark;font:1.1em/1.5 system-ui,sans-serif}"
    "body{max-width:28em;margin:18vh auto;padding:0 1.5em}"
    "h1{font-size:1.5em;border-top:4px solid #38c;padding-top:.7em}"
    "small{opacity:.7}";

// A page up to the end of its heading. The arguments are HTML.
inline std::string page_opening(std::string_view heading, std::string_view style = page_style) {
  std::string page = R"(<!doctype html><html lang=en>)"
                     R"(<meta name=viewport content="width=device-width"><title>)";
  page.append(heading).append("</title><style>").append(style);
  return page.append("</style><h1>").append(heading).append("</h1>");
}

}  // namespace penstock::challenge
