#pragma once

#include <string>
#include <string_view>

#include "penstock/identity/directory.hpp"

// What a lookup says to the application, and what it makes of the answer.
namespace penstock::identity {

// Lets Penstock know its own question when the lookup's URL leads back to it.
inline constexpr std::string_view mark_field = "Penstock-Lookup";

// The application says that the credentials are nobody's, as opposed to failing to say.
inline constexpr std::string_view anonymous = "lookup_anonymous";
inline constexpr std::string_view malformed = "lookup_malformed";

// Writes the request's credentials as one text, which no others give. False if it has none.
bool gather_credentials(const LookupSettings& settings, const http::Fields& fields,
                        std::string& out);
Question make_question(const LookupSettings& settings, const http::Fields& fields,
                       std::string_view mark);
Authentication read_answer(const LookupSettings& settings, const http::ResponseHead& head,
                           std::string_view body);

}  // namespace penstock::identity
