// The calls that try the running rules on counters of their own.

#include <algorithm>

#include "call.hpp"
#include "penstock/admin/sample_request.hpp"
#include "penstock/config/draft_rules.hpp"
#include "penstock/simulate/replay.hpp"
#include "penstock/telemetry/monitor.hpp"
#include "summary.hpp"

namespace penstock::admin {
namespace {

simulate::PastRequest as_past(const telemetry::RecentRequest& request) {
  return {.time = request.time,
          .client = request.client,
          .method = request.method,
          .host = request.host,
          .path = request.path,
          .user_agent = request.user_agent,
          .user_id = request.user_id,
          .upstream_status = request.upstream_answered ? request.status : 0,
          .duration = request.duration,
          .delay = request.delay,
          .outcome = request.outcome,
          .rule = request.rule,
          .gave_up = request.outcome == engine::Outcome::limited && request.status == 0};
}

Json replay(engine::Settings running, engine::Settings draft,
            const telemetry::RecentTraffic& traffic) {
  std::vector<simulate::PastRequest> requests(traffic.requests.size());
  std::ranges::transform(traffic.requests, requests.begin(), as_past);
  std::ranges::stable_sort(requests, {}, simulate::arrival_rank);
  simulate::Replay run(std::move(running), std::move(draft), {});
  for (const simulate::PastRequest& request : requests) {
    run.add(request);
  }
  return Json::verbatim(simulate::to_json(run.finish()));
}

Json preview(const Running& running, const std::string& text, base::Moment now) {
  config::DraftRules draft = config::add_draft_rules(running.detached_settings(), text);
  Json answer = Json::object({{"ok", draft.settings.has_value()},
                              {"names", Json::array(draft.names)},
                              {"diagnostics", to_json(draft.diagnostics)}});
  answer.add("report", draft.settings
                           ? replay(running.detached_settings(), std::move(*draft.settings),
                                    running.monitor->recent_traffic(now))
                           : Json());
  return answer;
}

Json explain(const Running& running, const config::SampleRequest& request, base::Moment now) {
  simulate::Explanation explanation =
      simulate::explain(running.detached_settings(), request, now.wall(), running.secrets);
  for (auto& [aspect, value] : explanation.verdict.findings) {
    if (aspect == config::Aspect::location && value) {
      value = hide_if_secret(*value, running.secrets);
    }
  }
  return to_json(explanation);
}

}  // namespace

void post_explain(const Call& call) {
  const Arguments& arguments = call.arguments;
  arguments.allow({"method", "url", "headers", "ip", "user", "claims", "body"});
  const config::SampleRequest request =
      sample_request({.method = arguments.text("method").value_or("GET"),
                      .url = arguments.required_text("url"),
                      .headers = arguments.texts("headers"),
                      .body = arguments.text("body"),
                      .ip = arguments.text("ip").value_or(""),
                      .user = arguments.text("user").value_or(""),
                      .claims = arguments.texts("claims")});
  call.context.trials.run([running = call.context.host.running(), request,
                           now = call.context.now()] { return explain(*running, request, now); },
                          call.reply);
}

void post_preview(const Call& call) {
  call.arguments.allow({"draft"});
  call.context.trials.run(
      [running = call.context.host.running(), text = call.arguments.required_text("draft"),
       now = call.context.now()] { return preview(*running, text, now); },
      call.reply);
}

}  // namespace penstock::admin
