#include "penstock/http/gateway.hpp"

#include <algorithm>

#include "penstock/base/text.hpp"
#include "penstock/http/authority.hpp"
#include "penstock/http/target.hpp"

namespace penstock::http {
namespace {

bool less_ignoring_case(std::string_view a, std::string_view b) {
  return std::lexicographical_compare(a.begin(), a.end(), b.begin(), b.end(), [](char x, char y) {
    return base::to_lower(x) < base::to_lower(y);
  });
}

// Removes the fields that `Connection` names. A client cannot unname its host.
void remove_named_by_connection(Fields& fields) {
  std::vector<std::string_view> names;
  for (const Field& field : fields) {
    if (field.id != FieldId::connection || field.value == "keep-alive") {
      continue;
    }
    for (std::string_view list = field.value; !list.empty();) {
      const std::string_view name = base::trim(base::take_until(list, ','));
      if (!base::iequals(name, "keep-alive") && !base::iequals(name, "close")) {
        names.push_back(name);
      }
    }
  }
  if (names.empty()) {
    return;
  }
  std::sort(names.begin(), names.end(), less_ignoring_case);
  fields.remove_if([&](const Field& field) {
    return field.id != FieldId::host &&
           std::binary_search(names.begin(), names.end(), field.name, less_ignoring_case);
  });
}

void remove_hop_by_hop(Head& head) {
  if (head.fields.has(FieldId::connection)) {
    remove_named_by_connection(head.fields);
  }
  head.fields.remove(FieldId::connection, FieldId::keep_alive, FieldId::proxy_authorization,
                     FieldId::proxy_connection, FieldId::te, FieldId::transfer_encoding,
                     FieldId::upgrade, FieldId::lookalike);
  if (head.websocket) {
    head.fields.add({"Connection", "Upgrade", FieldId::connection});
    head.fields.add({"Upgrade", "websocket", FieldId::upgrade});
  }
}

// An entry of a forwarding header: an address, perhaps with a port or in brackets.
std::optional<Address> parse_hop(std::string_view entry) {
  if (const auto bare = Address::parse(entry)) {
    return bare;
  }
  const auto authority = parse_authority(entry);
  return authority ? Address::parse(authority->host) : std::nullopt;
}

// Walks the hops from the right, for as long as each is vouched for by a trusted one.
Address find_client(const Fields& fields, Address hop, const Trust& trust) {
  for (auto field = fields.end(); field != fields.begin();) {
    if (!base::iequals((--field)->name, trust.client_ip_header)) {
      continue;
    }
    for (std::string_view list = field->value;;) {
      const auto comma = list.rfind(',');
      const auto earlier = parse_hop(base::trim(list.substr(comma + 1)));
      if (!earlier || !trust.proxies.contains(*earlier)) {
        return earlier.value_or(hop);
      }
      hop = *earlier;
      if (comma == std::string_view::npos) {
        break;
      }
      list = list.substr(0, comma);
    }
  }
  return hop;
}

// Joins all lines of a list field and one more item into a single line.
void append_to_list(Fields& fields, Field last, base::TextStore& store) {
  if (fields.has(last.id)) {
    const auto is_line = [&](const Field& f) { return f.id == last.id && !f.value.empty(); };
    std::size_t size = last.value.size();
    for (const Field& field : fields) {
      size += is_line(field) ? field.value.size() + 2 : 0;
    }
    char* const start = store.allocate(size).data();
    char* next = start;
    for (const Field& field : fields) {
      if (is_line(field)) {
        next = std::copy_n(", ", 2, std::copy(field.value.begin(), field.value.end(), next));
      }
    }
    std::copy(last.value.begin(), last.value.end(), next);
    last.value = {start, size};
    fields.remove(last.id);
  }
  fields.add(last);
}

void add_unless_present(Fields& fields, const Field& field) {
  if (!fields.has(field.id)) {
    fields.add(field);
  }
}

void read_forwarding_fields(Fields& fields, const Arrival& arrival, const Trust& trust,
                            Request& request) {
  if (trust.proxies.contains(arrival.peer)) {
    request.client = find_client(fields, arrival.peer, trust);
  } else {
    request.ignored_forwarding = fields.has(FieldId::x_forwarded_for);
    fields.remove(FieldId::forwarded, FieldId::x_forwarded_for, FieldId::x_forwarded_host,
                  FieldId::x_forwarded_port, FieldId::x_forwarded_proto, FieldId::x_real_ip,
                  FieldId::x_request_id, FieldId::via);
    if (trust.client_ip_header != std::string_view("X-Forwarded-For")) {
      fields.remove_if(
          [&](const Field& f) { return same_cgi_name(f.name, trust.client_ip_header); });
    }
  }
  if (auto protos = fields.find(FieldId::x_forwarded_proto)) {
    const std::string_view proto = base::trim(base::take_until(*protos, ','));
    request.scheme =
        base::iequals(proto, "https") || base::iequals(proto, "wss") ? "https" : "http";
  }
  request.id = fields.find(FieldId::x_request_id).value_or(arrival.request_id);
}

std::optional<Problem> read_host(const RequestHead& head, Request& request) {
  const auto authority = parse_authority(head.fields.find(FieldId::host).value_or(""));
  if (!authority) {
    return Problem{400, "The Host field is not a valid host."};
  }
  request.host = authority->host;
  while (request.host.ends_with('.')) {
    request.host.remove_suffix(1);
  }
  return std::nullopt;
}

std::optional<Problem> read_target(RequestHead& head, base::TextStore& store, Request& request) {
  const auto target = split_target(head.target);
  if (!target || (target->path == "*" && head.method != "OPTIONS") || target->authority == "") {
    return Problem{400, "The request target is not a path or an http URL, or it has a fragment."};
  }
  request.sent_path = target->path;
  request.query = target->query;
  if (target->authority) {
    const bool has_query = head.target.find('?') != std::string_view::npos;
    head.target = store.keep({target->path, has_query ? "?" : "", target->query});
    head.fields.remove(FieldId::host);
    head.fields.add({"Host", *target->authority, FieldId::host});
  }
  const auto path = normalise_path(target->path, store);
  if (!path) {
    return Problem{400, "The path has a dot segment or a NUL."};
  }
  request.path = *path;
  return read_host(head, request);
}

}  // namespace

std::optional<Problem> prepare_request(RequestHead& head, const Arrival& arrival,
                                       const Trust& trust, base::TextStore& store,
                                       Request& request) {
  request = {.head = &head,
             .peer = arrival.peer,
             .client = arrival.peer,
             .scheme = arrival.secure ? "https" : "http"};
  const bool accepts_trailers = head.fields.lists(FieldId::te, "trailers");
  remove_hop_by_hop(head);
  if (accepts_trailers) {
    head.fields.add({"TE", "trailers", FieldId::te});
  }
  const auto problem = read_target(head, store, request);
  read_forwarding_fields(head.fields, arrival, trust, request);
  return problem;
}

void add_forwarding_fields(RequestHead& head, const Request& request, base::TextStore& store) {
  Fields& fields = head.fields;
  static constexpr std::array<std::string_view, 3> vias{"1.0 penstock", "1.1 penstock",
                                                        "2 penstock"};
  append_to_list(fields, {"Via", vias[static_cast<std::size_t>(head.version)], FieldId::via},
                 store);
  Address::Text peer;
  append_to_list(
      fields, {"X-Forwarded-For", store.keep(request.peer.format(peer)), FieldId::x_forwarded_for},
      store);
  add_unless_present(fields, {"X-Forwarded-Proto", request.scheme, FieldId::x_forwarded_proto});
  if (const auto host = fields.find(FieldId::host)) {
    add_unless_present(fields, {"X-Forwarded-Host", *host, FieldId::x_forwarded_host});
  }
  add_unless_present(fields, {"X-Request-Id", request.id, FieldId::x_request_id});
}

bool is_forwarding_field(std::string_view name) {
  return std::ranges::any_of(
      std::array{"Via", "X-Forwarded-For", "X-Forwarded-Proto", "X-Forwarded-Host", "X-Request-Id"},
      [name](std::string_view added) { return same_cgi_name(name, added); });
}

void prepare_response(ResponseHead& head) {
  remove_hop_by_hop(head);
}

void prepare_trailers(Fields& trailers) {
  trailers.remove_if([](const Field& field) { return field.id != FieldId::other; });
}

}  // namespace penstock::http
