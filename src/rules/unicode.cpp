#include "unicode.hpp"

#include <iconv.h>

#include <algorithm>
#include <clocale>
#include <cwctype>

#include "penstock/base/text.hpp"
#include "penstock/rules/body.hpp"

namespace penstock::rules {
namespace {

class Converter {
 public:
  Converter(const char* to, const char* from) : handle_(iconv_open(to, from)) {}
  Converter(const Converter&) = delete;
  Converter& operator=(const Converter&) = delete;
  ~Converter() { iconv_close(handle_); }

  // Nothing if the text is not well formed, or the result would be longer than `most`.
  template <typename To, typename From>
  std::optional<std::basic_string<To>> convert(std::basic_string_view<From> text,
                                               std::size_t most) {
    std::basic_string<To> result(most, To{});
    char* in = reinterpret_cast<char*>(const_cast<From*>(text.data()));
    char* out = reinterpret_cast<char*>(result.data());
    std::size_t in_left = text.size() * sizeof(From);
    std::size_t out_left = most * sizeof(To);
    if (iconv(handle_, &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1)) {
      return std::nullopt;
    }
    result.resize(most - out_left / sizeof(To));
    return result;
  }

 private:
  iconv_t handle_;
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

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

std::optional<std::wstring> decode(std::string_view text) {
  thread_local Converter decoder("WCHAR_T", "UTF-8");
  return decoder.convert<wchar_t>(text, text.size());
}

void append_folded(std::string& out, wchar_t character) {
  constexpr std::size_t longest_form = 16;
  thread_local Converter simplifier("ASCII//TRANSLIT", "WCHAR_T");
  thread_local Converter encoder("UTF-8", "WCHAR_T");
  const auto folded =
      static_cast<wchar_t>(std::towlower(std::towupper(static_cast<std::wint_t>(character))));
  if (std::iswspace(static_cast<std::wint_t>(folded)) != 0 ||
      std::iswcntrl(static_cast<std::wint_t>(folded)) != 0) {
    out += ' ';
    return;
  }
  const std::wstring_view one(&folded, 1);
  // A question mark stands for a character that has no plain form.
  const auto plain = simplifier.convert<char>(one, longest_form);
  out += plain && *plain != "?" ? *plain : encoder.convert<char>(one, longest_form).value_or("");
}

}  // namespace

bool is_utf8(std::string_view text) {
  return is_ascii(text) || decode(text);
}

std::string fold_key(std::string_view text) {
  std::string folded;
  if (const auto characters = is_ascii(text) ? std::nullopt : decode(text)) {
    const UnicodeLocale locale;
    for (const wchar_t character : *characters) {
      append_folded(folded, character);
    }
  } else {
    folded = text;
  }
  std::ranges::replace_if(
      folded, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  return base::to_lower(base::trim(folded));
}

}  // namespace penstock::rules
