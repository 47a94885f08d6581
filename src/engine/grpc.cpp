#include "grpc.hpp"

#include "penstock/base/text.hpp"

namespace penstock::engine {
namespace {

enum Code : std::uint8_t {
  invalid_argument = 3,
  deadline_exceeded = 4,
  permission_denied = 7,
  resource_exhausted = 8,
  unimplemented = 12,
  unavailable = 14,
};

// By outcome first, since a rule's `response` may have changed the status.
Code code_for(const Record& record) {
  switch (record.outcome) {
    case Outcome::limited:
      return resource_exhausted;
    case Outcome::denied:
    case Outcome::challenged:
      return permission_denied;
    case Outcome::redirected:
      return unimplemented;
    default:
      break;
  }
  switch (record.status) {
    case 408:
    case 504:
      return deadline_exceeded;
    case 413:
    case 431:
      return resource_exhausted;
    default:
      return record.status < 500 ? invalid_argument : unavailable;
  }
}

}  // namespace

std::optional<std::string_view> grpc_media_type(const http::RequestHead& request) {
  constexpr std::string_view plain = "application/grpc";
  constexpr std::string_view web = "application/grpc-web";
  if (request.method != "POST") {
    return std::nullopt;
  }
  const std::string_view type = request.fields.find("Content-Type").value_or("");
  if (!base::istarts_with(type, plain)) {
    return std::nullopt;
  }
  return base::istarts_with(type, web) ? web : plain;
}

void add_grpc_status(const Record& record, std::string_view message, http::Fields& fields,
                     base::TextStore& store) {
  fields.add({"grpc-status", store.keep_number(code_for(record))});
  fields.add({"grpc-message", message});
  if (record.retry_after.count() > 0) {
    fields.add(
        {"grpc-retry-pushback-ms", store.keep_number(base::Duration(record.retry_after).count())});
  }
}

}  // namespace penstock::engine
