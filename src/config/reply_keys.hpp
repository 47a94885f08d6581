#pragma once

#include "penstock/rules/rule.hpp"
#include "table.hpp"

// The keys of a rule that shape Penstock's own reply.
namespace penstock::config {

void read_location(const Value& value, rules::Rule& rule);
void read_keep_path(const Value& value, rules::Rule& rule);
void read_redirect_status(const Value& value, rules::Rule& rule);

Shape response_shape();
void read_response(const Value& value, rules::Rule& rule);

}  // namespace penstock::config
