#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <variant>

#include "penstock/base/time.hpp"
#include "penstock/engine/policy.hpp"
#include "penstock/engine/transaction.hpp"
#include "penstock/http/gateway.hpp"

namespace penstock::engine {

// Send the request's head, as the engine has left it, to the upstream that its record names.
struct Forward {};

// Answer the client with this. It lasts until the engine's next call.
struct Reply {
  const http::ResponseHead* head = nullptr;
  std::string_view body;
};

// Hold the request, and call `on_wake` at this limiter time, or sooner if its waker is called.
struct Wait {
  base::Instant until;
};

// The same, for an answer from outside. It is no queue, so a client that has finished sending is
// not taken to have left.
struct Ask {
  base::Instant until;
};

// Read the request's body to its end, or until there is more than this, and call `on_body`.
struct ReadBody {
  static constexpr std::size_t most = rules::BodyFields::max_size;
};

using Step = std::variant<Forward, Reply, Wait, Ask, ReadBody>;

class Evaluator;
class Replier;

// Takes the events of requests and returns the next step for each. One engine serves one thread;
// engines share a policy, and through it the counters.
//
// A transaction begins with `on_request` or `on_malformed`, sees `on_body` or `on_wake` as its
// steps ask, may see `on_answer` or `on_failure`, and ends with `on_finish`. Until then it must not
// move, and its head must outlive the last look at its record.
class Engine {
 public:
  explicit Engine(std::shared_ptr<const Policy> policy);
  Engine(Engine&&) noexcept;
  Engine& operator=(Engine&&) noexcept;
  ~Engine();

  // Later requests use this policy. Those under way keep theirs.
  void set_policy(std::shared_ptr<const Policy> policy);
  // Where later requests count the limits whose scope is not local. Null for memory.
  void set_shared_store(limit::SharedStore* store);

  Step on_request(Transaction& transaction, http::RequestHead& head, const http::Arrival& arrival,
                  base::Moment now);
  // Only after a Wait or an Ask. A needless call is harmless, and returns the same again.
  Step on_wake(Transaction& transaction, base::Moment now);
  Step on_body(Transaction& transaction, std::string_view body, base::Moment now);
  // The codec refused the request. `head` holds whatever it could read, perhaps nothing.
  Reply on_malformed(Transaction& transaction, http::RequestHead& head,
                     const http::Arrival& arrival, http::Problem problem, base::Moment now);
  // Removes the trailers of a forwarded request that the upstream must not believe.
  void on_request_trailers(Transaction& transaction, http::Fields& trailers);
  // A forwarded, unanswered request starts or stops waiting on its client's upload.
  void on_client_wait(Transaction& transaction, bool waiting, base::Moment now);
  // Whether a charge waits for the answer's head, which is then wanted even if the client has gone.
  bool needs_answer(const Transaction& transaction) const;
  // The upstream's final head. The engine makes it fit for the client, and adds quota headers.
  void on_answer(Transaction& transaction, http::ResponseHead& head, base::Moment now);
  // Whether a cost is to be read from the answer's body, whose pieces must then be shown.
  static bool reads_answer(const Transaction& transaction) { return !transaction.meters_.empty(); }
  static void on_answer_body(Transaction& transaction, std::string_view bytes);
  // The answer's body is whole. Makes its trailers fit for the client, and settles the costs that
  // either names. Needless if there are no trailers and the body is not read.
  void on_answer_end(Transaction& transaction, http::Fields& trailers, base::Moment now);
  // A request that was forwarded or being read failed before its answer: by the client's fault
  // (4xx, which makes it `invalid`) or the upstream's (5xx).
  Reply on_failure(Transaction& transaction, http::Problem problem, base::Moment now);
  // The exchange is over, whether complete or cut short. A request that was still waiting gives up
  // its place and is charged nothing.
  void on_finish(Transaction& transaction, base::Moment now);

 private:
  std::optional<http::Problem> begin(Transaction& transaction, http::RequestHead& head,
                                     const http::Arrival& arrival, base::Moment now);
  Step ask_rules(Transaction& transaction, base::Moment now);
  Step refuse_after_limits(Transaction& transaction, const Refusal& refusal, base::Moment now);
  Step ask_limits(Transaction& transaction, base::Moment now);
  static Forward forward(Transaction& transaction);
  Step ask_gate(Transaction& transaction, base::Moment now);
  Step follow_gate(Transaction& transaction, const admission::Verdict& verdict, base::Moment now);

  std::shared_ptr<const Policy> policy_;
  std::unique_ptr<Evaluator> evaluator_;
  std::unique_ptr<Replier> replier_;
};

}  // namespace penstock::engine
