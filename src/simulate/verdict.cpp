#include "penstock/simulate/verdict.hpp"

#include <fmt/core.h>

#include "penstock/base/units.hpp"

namespace penstock::simulate {

using config::Aspect;
using config::Finding;

Finding find(Aspect aspect, const engine::Record& record) {
  const auto text_or_null = [aspect](std::string_view text) {
    return text.empty() ? Finding{aspect} : Finding{aspect, std::string(text)};
  };
  switch (aspect) {
    case Aspect::outcome:
      return {aspect, std::string(to_string(record.outcome))};
    case Aspect::rule:
      return text_or_null(record.rule);
    case Aspect::upstream:
      return text_or_null(record.upstream);
    case Aspect::location:
      return text_or_null(record.location);
    case Aspect::status:
      return {aspect, std::to_string(record.status)};
    case Aspect::retry_after:
      return {aspect, std::to_string(record.retry_after.count())};
    case Aspect::remaining:
      return record.remaining ? Finding{aspect, std::to_string(*record.remaining)}
                              : Finding{aspect};
    case Aspect::delay:
      break;
  }
  return {aspect, base::format_duration(record.delay)};
}

Verdict::Verdict(const engine::Record& record)
    : findings{find(Aspect::outcome, record), find(Aspect::rule, record),
               find(Aspect::status, record)},
      reason(record.error) {
  if (record.retry_after.count() != 0) {
    findings.push_back(find(Aspect::retry_after, record));
  }
  if (record.remaining) {
    findings.push_back(find(Aspect::remaining, record));
  }
  if (record.delay.count() != 0) {
    findings.push_back(find(Aspect::delay, record));
  }
  for (const Aspect aspect : {Aspect::upstream, Aspect::location}) {
    if (Finding finding = find(aspect, record); finding.value) {
      findings.push_back(std::move(finding));
    }
  }
}

std::string to_string(std::span<const Finding> findings) {
  std::string text;
  for (const Finding& finding : findings) {
    text += fmt::format("{}{}: {}", text.empty() ? "" : ", ",
                        config::aspect_words[static_cast<std::size_t>(finding.aspect)],
                        finding.value.value_or("null"));
  }
  return "{" + text + "}";
}

}  // namespace penstock::simulate
