#include "unicode.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <cwctype>
#include <iterator>

#include <boost/nowide/utf/utf.hpp>

#include "penstock/base/text.hpp"
#include "penstock/rules/body.hpp"

namespace penstock::rules {
namespace {

using Utf8 = boost::nowide::utf::utf_traits<char>;

// Writes characters in ASCII, by the tables of the thread's locale.
class Simplifier {
 public:
  Simplifier() = default;
  Simplifier(const Simplifier&) = delete;
  Simplifier& operator=(const Simplifier&) = delete;
  ~Simplifier() { iconv_close(handle_); }

  // Nothing if the character has no plain form.
  std::optional<std::string> simplify(wchar_t character) {
    std::array<char, 16> plain{};
    char* in = reinterpret_cast<char*>(&character);
    char* out = plain.data();
    std::size_t in_left = sizeof character;
    std::size_t out_left = plain.size();
    iconv(handle_, &in, &in_left, &out, &out_left);
    std::string text(plain.data(), out);
    return in_left == 0 && text != "?" ? std::optional(std::move(text)) : std::nullopt;
  }

 private:
  iconv_t handle_ = iconv_open("ASCII//TRANSLIT", "WCHAR_T");
};

// While it lives, the C library knows the cases and plain forms of all letters on this thread.
class UnicodeLocale {
 public:
  UnicodeLocale() {
    static const auto unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    previous_ = uselocale(unicode);
  }
  UnicodeLocale(const UnicodeLocale&) = delete;
  UnicodeLocale& operator=(const UnicodeLocale&) = delete;
  ~UnicodeLocale() { uselocale(previous_); }

 private:
  locale_t previous_;
};

void append_folded(std::string& out, std::wint_t character) {
  thread_local Simplifier simplifier;
  const std::wint_t folded = std::towlower(std::towupper(character));
  if (std::iswspace(folded) != 0 || std::iswcntrl(folded) != 0) {
    out += ' ';
  } else if (const auto plain = simplifier.simplify(static_cast<wchar_t>(folded))) {
    out += *plain;
  } else {
    Utf8::encode(folded, std::back_inserter(out));
  }
}

}  // namespace

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

bool is_utf8(std::string_view text) {
  for (const char* next = text.begin(); next != text.end();) {
    if (!boost::nowide::utf::is_valid_codepoint(Utf8::decode(next, text.end()))) {
      return false;
    }
  }
  return true;
}

std::string fold_key(std::string_view text) {
  std::string folded;
  if (is_ascii(text) || !is_utf8(text)) {
    folded = text;
  } else {
    const UnicodeLocale locale;
    for (const char* next = text.begin(); next != text.end();) {
      append_folded(folded, Utf8::decode_valid(next));
    }
  }
  std::ranges::replace_if(
      folded, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  return base::to_lower(base::trim(folded));
}

}  // namespace penstock::rules
