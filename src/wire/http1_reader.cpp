#include "penstock/wire/http1_reader.hpp"

#include <string>

#include "http1_guards.hpp"
#include "http1_parser.hpp"

namespace penstock::wire {
namespace {

using net::Io;
using Failure = boost::beast::http::error;

// A reader outlives its messages, and must not stay as large as the largest of them.
constexpr std::size_t most_kept_text = 4096;
constexpr std::size_t most_kept_fields = 64;
// Most heads are shorter, and what follows a head is copied in vain.
constexpr std::size_t first_window = 2048;
// Room on the request line for the method and the version.
constexpr std::size_t request_line_extras = 64;

http::Problem problem_for(const boost::beast::error_code& error) {
  if (error == Failure::header_limit) {
    return head_too_large;
  }
  if (error == Failure::bad_method || error == Failure::bad_target ||
      error == Failure::bad_version || error == Failure::bad_status ||
      error == Failure::bad_reason) {
    return {400, "The first line is malformed, or its version is not HTTP/1.0 or HTTP/1.1."};
  }
  if (error == Failure::bad_obs_fold) {
    return {400, "A header field is folded over two lines."};
  }
  if (error == Failure::bad_chunk || error == Failure::bad_chunk_extension) {
    return {400, "A chunk of the body is malformed."};
  }
  if (error == Failure::bad_content_length || error == Failure::multiple_content_length ||
      error == Failure::bad_transfer_encoding) {
    return {400, "The length of the body is malformed or ambiguous."};
  }
  return {400, "A header field is malformed, or a line does not end in CR LF."};
}

void empty_out(http::Fields& fields) {
  if (fields.size() > most_kept_fields) {
    fields = {};
  }
  fields.clear();
}

// Some servers end the status line right after the code. Clients accept that; Beast does not.
// Returns how many bytes were added.
std::size_t add_missing_reason(std::string& text) {
  constexpr std::size_t end_of_code = std::string_view("HTTP/1.1 200").size();
  if (text.size() <= end_of_code || text[end_of_code] != '\r') {
    return 0;
  }
  text.insert(end_of_code, 1, ' ');
  return 1;
}

}  // namespace

template <typename Head>
struct Http1Reader<Head>::State {
  Io fail(http::Problem cause) {
    problem = cause;
    return Io::failed;
  }

  // A head is parsed from its start each time, so one that comes in pieces is tried again only
  // when it may be whole, has doubled or has met a limit. That keeps the work linear.
  bool worth_trying(std::string_view input) {
    const std::size_t from = std::max<std::size_t>(std::exchange(searched, input.size()), 2) - 2;
    return input.size() >= 2 * tried || input.size() == limits.header_size ||
           (tried <= longest_first_line() && input.size() > longest_first_line()) ||
           input.find("\n\r\n", from) != std::string_view::npos ||
           input.find("\n\n", from) != std::string_view::npos;
  }

  std::size_t longest_first_line() const { return limits.target_size + request_line_extras; }

  // Flattened, because Beast keeps its cursor in memory between its functions.
  [[gnu::flatten]] Io parse_head(net::Buffer& input, std::size_t window) {
    if (tried != 0) {
      forget_head();
    }
    tried = window;
    text.assign(input.view().substr(0, window));
    const std::size_t added = is_request<Head> ? 0 : add_missing_reason(text);
    boost::beast::error_code error;
    parser.emplace(parsed).skip(answers_head_request);
    const std::size_t used =
        parser->put(boost::asio::const_buffer(text.data(), text.size()), error);
    if (error == Failure::need_more) {
      if (window > longest_first_line() && text.find('\n') > longest_first_line()) {
        return fail(target_too_long);
      }
      return window < limits.header_size ? Io::blocked : fail(head_too_large);
    }
    if (error) {
      return fail(problem_for(error));
    }
    input.consume(used - added);
    return accept_head();
  }

  void forget_head() {
    http::Fields fields = std::move(parsed.head.fields);
    empty_out(fields);
    parsed.head = {};
    parsed.head.fields = std::move(fields);
  }

  Io accept_head() {
    Head& head = parsed.head;
    head.has_body = !parser->is_done();
    if (const auto length = parser->content_length()) {
      head.content_length = *length;
      counted = head.has_body && !parser->chunked();
      body_left = counted ? *length : 0;
    }
    // Asked now, because a trailer could change Beast's answer.
    keep_alive = parser->keep_alive();
    problem = check_head(head, limits);
    return problem ? Io::failed : Io::ok;
  }

  Piece read_counted(net::Buffer& input) {
    const std::string_view bytes = input.view().substr(0, body_left);
    if (bytes.empty()) {
      return {body_left == 0 ? Io::ended : Io::blocked};
    }
    input.consume(bytes.size());
    body_left -= bytes.size();
    return {Io::ok, bytes};
  }

  // Checks the chunk lines and trailers that were parsed, and those still waiting for their end.
  Io check_framing_bytes(std::size_t parsed_bytes, std::size_t waiting) {
    framing_bytes += parsed_bytes;
    return framing_bytes + waiting <= limits.header_size
               ? Io::ok
               : fail({431, "A chunk line or the trailer fields are too large."});
  }

  ReadLimits limits;
  bool answers_head_request = false;
  // How much input the last try at a head had, and how much has been searched for a blank line.
  std::size_t tried = 0;
  std::size_t searched = 0;
  // The head is copied out of the input, which moves on while the head is still in use.
  std::string text;
  Parsed<Head> parsed;
  std::optional<Http1Parser<Head>> parser;
  std::optional<http::Problem> problem;
  // A body of known length is counted here, since its bytes may never be seen.
  bool counted = false;
  std::uint64_t body_left = 0;
  std::uint64_t body_bytes = 0;
  // Since the last body byte.
  std::uint64_t framing_bytes = 0;
  bool keep_alive = false;
};

template <typename Head>
Http1Reader<Head>::Http1Reader() : state_(std::make_unique<State>()) {}

template <typename Head>
Http1Reader<Head>::~Http1Reader() = default;

template <typename Head>
void Http1Reader<Head>::clear() {
  State& state = *state_;
  if (state.text.empty()) {
    return;
  }
  state.text.clear();
  if (state.text.capacity() > most_kept_text) {
    std::string().swap(state.text);
  }
  state.forget_head();
  if (!state.parsed.trailers.empty() || state.framing_bytes != 0) {
    empty_out(state.parsed.trailers);
    state.parsed.trailer_text.clear();
  }
}

template <typename Head>
void Http1Reader<Head>::start(const ReadLimits& limits, bool answers_head_request) {
  clear();
  State& state = *state_;
  state.limits = limits;
  state.answers_head_request = answers_head_request;
  state.tried = state.searched = 0;
  state.parser.reset();
  state.problem.reset();
  state.body_left = state.body_bytes = state.framing_bytes = 0;
  state.counted = state.keep_alive = false;
}

template <typename Head>
Io Http1Reader<Head>::read_head(net::Buffer& input) {
  State& state = *state_;
  const std::string_view all = input.view().substr(0, state.limits.header_size);
  if (state.tried == 0) {
    state.searched = std::min(all.size(), first_window);
    const Io result = state.parse_head(input, state.searched);
    if (result != Io::blocked) {
      return result;
    }
  }
  return state.worth_trying(all) ? state.parse_head(input, all.size()) : Io::blocked;
}

template <typename Head>
Piece Http1Reader<Head>::read_body(net::Buffer& input) {
  State& state = *state_;
  if (state.counted && !state.problem) {
    return state.read_counted(input);
  }
  while (!state.problem && !state.parser->is_done() && !input.empty()) {
    const std::string_view bytes = input.view();
    boost::beast::error_code error;
    state.parsed.piece = {};
    const std::size_t used =
        state.parser->put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
    input.consume(used);
    const bool needs_more = error == Failure::need_more;
    if (error && !needs_more) {
      return {state.fail(problem_for(error))};
    }
    if (const std::string_view piece = state.parsed.piece; !piece.empty()) {
      state.framing_bytes = 0;
      state.body_bytes += piece.size();
      return state.limits.body_size && state.body_bytes > *state.limits.body_size
                 ? Piece{state.fail(body_too_large)}
                 : Piece{Io::ok, piece};
    }
    if (state.check_framing_bytes(used, needs_more ? input.size() : 0) == Io::ok && needs_more) {
      break;
    }
  }
  if (state.problem) {
    return {Io::failed};
  }
  return {state.parser->is_done() ? Io::ended : Io::blocked};
}

template <typename Head>
std::uint64_t Http1Reader<Head>::body_left() const {
  return state_->problem ? 0 : state_->body_left;
}

template <typename Head>
void Http1Reader<Head>::skip_body(std::size_t size) {
  state_->body_left -= size;
}

template <typename Head>
Io Http1Reader<Head>::end_input() {
  State& state = *state_;
  if (!state.parser->need_eof()) {
    return state.fail({400, "The body is cut off."});
  }
  boost::beast::error_code never_set;
  state.parser->put_eof(never_set);
  return Io::ended;
}

template <typename Head>
Head& Http1Reader<Head>::head() {
  return state_->parsed.head;
}

template <typename Head>
http::Fields& Http1Reader<Head>::trailers() {
  return state_->parsed.trailers;
}

template <typename Head>
std::optional<http::Problem> Http1Reader<Head>::problem() const {
  return state_->problem;
}

template <typename Head>
bool Http1Reader<Head>::keep_alive() const {
  return state_->keep_alive && !state_->problem;
}

template <typename Head>
bool Http1Reader<Head>::done() const {
  return state_->counted ? state_->body_left == 0 : state_->parser && state_->parser->is_done();
}

template class Http1Reader<http::RequestHead>;
template class Http1Reader<http::ResponseHead>;

}  // namespace penstock::wire
