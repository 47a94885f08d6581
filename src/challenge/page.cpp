#include "page.hpp"

#include <array>
#include <iterator>

#include <fmt/core.h>
#include <sodium/crypto_hash_sha256.h>
#include <sodium/utils.h>

#include "penstock/base/text.hpp"
#include "penstock/challenge/look.hpp"
#include "signer.hpp"
#include "work.hpp"

namespace penstock::challenge {
namespace {

constexpr std::string_view solver =
#include "embedded/solver.js.inc"
    ;

constexpr std::string_view progress_style = "progress{width:100%;accent-color:#38c}";

constexpr std::string_view content =
    "<noscript><p>This check needs JavaScript. Turn it on for this site, and reload the page."
    "</noscript><p role=status></p><progress hidden aria-label=Progress></progress>";

// Drops indentation, and lines that are only comment.
std::string compact(std::string_view script) {
  std::string out;
  while (!script.empty()) {
    const std::string_view line = base::trim(base::take_until(script, '\n'));
    if (!line.empty() && line.front() != '/' && line.front() != '*') {
      out.append(line).append("\n");
    }
  }
  return out;
}

std::string source_hash(std::string_view text) {
  constexpr int variant = sodium_base64_VARIANT_ORIGINAL;
  std::array<unsigned char, crypto_hash_sha256_BYTES> digest;
  crypto_hash_sha256(digest.data(), bytes_of(text), text.size());
  std::string encoded(sodium_base64_encoded_len(digest.size(), variant), '\0');
  sodium_bin2base64(encoded.data(), encoded.size(), digest.data(), digest.size(), variant);
  return fmt::format("'sha256-{}'", encoded.c_str());
}

}  // namespace

Page::Page() : script_(compact(solver)) {
  const std::string style = std::string(page_style).append(progress_style);
  opening_ = page_opening("Checking your browser", style).append(content);
  policy_ = fmt::format(
      "default-src 'none'; script-src {}; style-src {}; base-uri 'none'; form-action 'none'",
      source_hash(script_), source_hash(style));
}

void Page::write(std::string& body, std::string_view cookie, std::string_view puzzle,
                 int difficulty) const {
  body = opening_;
  fmt::format_to(std::back_inserter(body),
                 R"(<script data-cookie="{}" data-puzzle="{}" data-zeros="{}" data-hits="{}">)",
                 cookie, puzzle, zero_bits(difficulty), hits_needed);
  body.append(script_).append("</script>\n");
}

}  // namespace penstock::challenge
