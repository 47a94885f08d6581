#pragma once

#include <optional>
#include <string_view>

#include "penstock/base/text_store.hpp"
#include "penstock/engine/record.hpp"

// A gRPC client reads the fate of a call from fields, under status 200.
namespace penstock::engine {

// The media type to answer with, if the request is a gRPC or gRPC-Web call.
std::optional<std::string_view> grpc_media_type(const http::RequestHead& request);

// Adds what the record's status and `retry_after` come to in gRPC. `message` is printable ASCII
// with no percent sign.
void add_grpc_status(const Record& record, std::string_view message, http::Fields& fields,
                     base::TextStore& store);

}  // namespace penstock::engine
