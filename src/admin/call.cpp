#include "call.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "penstock/base/text.hpp"
#include "penstock/http/target.hpp"

namespace penstock::admin {
namespace {

using Kind = identity::Json::Kind;

constexpr std::size_t usual_rows = 50;
constexpr std::size_t most_rows = 1000;

server::Response respond_with(int status, const Json& body) {
  return {status, "application/json", body.text() + '\n'};
}

std::string text_of(const identity::Json& value, std::string_view name) {
  if (value.kind != Kind::string) {
    throw base::Error(fmt::format("`{}` must hold text", name));
  }
  return value.text;
}

}  // namespace

server::Response success(const Json& body) {
  return respond_with(200, body);
}

server::Response failure(int status, std::string_view why) {
  server::Response response = respond_with(status, Json::object({{"error", why}}));
  if (status == 401) {
    response.fields.push_back({"WWW-Authenticate", "Bearer"});
  }
  return response;
}

server::Response current_failure() {
  try {
    throw;
  } catch (const Refused& refused) {
    return failure(refused.status, refused.what());
  } catch (const base::Error& error) {
    return failure(400, error.what());
  } catch (const std::exception& error) {
    return failure(500, error.what());
  }
}

Arguments Arguments::of_query(std::string_view query) {
  Arguments arguments;
  arguments.object_.kind = Kind::object;
  base::TextStore store;
  while (!query.empty()) {
    if (std::string_view part = base::take_until(query, '&'); !part.empty()) {
      std::string name(http::decode_query_part(base::take_until(part, '='), store));
      arguments.object_.children.push_back(
          {Kind::string, std::move(name), std::string(http::decode_query_part(part, store))});
    }
  }
  return arguments;
}

Arguments Arguments::of_body(std::string_view body) {
  auto object = identity::Json::parse_object(body.empty() ? "{}" : body);
  if (!object) {
    throw base::Error("the body must be a JSON object");
  }
  Arguments arguments;
  arguments.object_ = std::move(*object);
  return arguments;
}

void Arguments::allow(std::initializer_list<std::string_view> names) const {
  for (const identity::Json& member : object_.children) {
    if (std::ranges::count(names, member.name) == 0) {
      throw base::Error(fmt::format("`{}` is unknown here{}{}", member.name,
                                    names.size() == 0 ? "" : "; use ", fmt::join(names, ", ")));
    }
  }
}

std::optional<std::string> Arguments::text(std::string_view name) const {
  const identity::Json* value = object_.find(name);
  if (value == nullptr || value->kind == Kind::null) {
    return std::nullopt;
  }
  return text_of(*value, name);
}

std::string Arguments::required_text(std::string_view name) const {
  if (auto found = text(name)) {
    return std::move(*found);
  }
  throw base::Error(fmt::format("`{}` is missing", name));
}

std::vector<std::string> Arguments::texts(std::string_view name) const {
  const identity::Json* list = object_.find(name);
  if (list == nullptr) {
    return {};
  }
  if (list->kind != Kind::array) {
    throw base::Error(fmt::format("`{}` must be a list", name));
  }
  std::vector<std::string> items;
  items.reserve(list->children.size());
  for (const identity::Json& item : list->children) {
    items.push_back(text_of(item, name));
  }
  return items;
}

std::string_view Arguments::choice(std::string_view name,
                                   std::initializer_list<std::string_view> words) const {
  const auto given = text(name);
  const auto* word = given ? std::ranges::find(words, *given) : words.begin();
  if (word == words.end()) {
    throw base::Error(fmt::format("`{}` must be {}", name, fmt::join(words, " or ")));
  }
  return *word;
}

std::size_t Arguments::limit() const {
  const auto given = text("limit");
  const std::size_t rows = given ? base::parse_number<std::size_t>(*given).value_or(0) : usual_rows;
  if (rows == 0 || rows > most_rows) {
    throw base::Error(fmt::format("`limit` must be a number from 1 to {}", most_rows));
  }
  return rows;
}

Background::~Background() {
  if (loop_ && thread_.joinable()) {
    loop_->stop();
    thread_.join();
  }
}

void Background::run(std::function<Json()> work, server::Reply reply) {
  if (pending_ == most_pending_) {
    throw Refused(503, "too many such calls are under way; try again");
  }
  if (!loop_) {
    auto& loop = loop_.emplace();
    thread_ = std::thread([&loop] { loop.run(); });
  }
  ++pending_;
  loop_->post([this, work = std::move(work), reply = std::move(reply)] {
    server::Response response;
    try {
      response = success(work());
    } catch (const std::exception&) {
      response = current_failure();
    }
    home_.post([this, reply, response = std::move(response)] {
      --pending_;
      reply(response);
    });
  });
}

}  // namespace penstock::admin
