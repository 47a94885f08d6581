#include "fixture.hpp"

namespace penstock::config {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string rule(const std::string& keys) {
  return "rules: [{name: a, " + keys + "}]\n";
}

TEST_F(Config, AMistakeInAnActionSaysWhatIsWrong) {
  const std::string redirect = "action: redirect, location: ";
  const std::string limit = "limit: 5, interval: 1m, ";
  for (const auto& [text, said] : std::vector<std::pair<std::string, std::string>>{
           {rule("action: redirect"), "`location` is missing"},
           {rule("action: deny, location: /a"), "set `action` to `redirect`"},
           {rule(redirect + "example.com"), "an http or https URL, or a path"},
           {rule(redirect + "//example.com"), "an http or https URL, or a path"},
           {rule(redirect + "'javascript:alert(1)'"), "an http or https URL, or a path"},
           {rule(redirect + "/, keep_path: true"), "back to itself"},
           {rule(redirect + "'/a?b', keep_path: true"), "cannot have a query"},
           {rule(redirect + "/a, status: 304"), "301, 302, 303, 307 or 308"},
           {rule(redirect + "/a, response: {status: 200}"), "301, 302, 303, 307 or 308"},
           {rule(redirect + "/a, response: {headers: {location: /b}}"), "is its `location`"},
           {rule("action: bypass, response: {status: 200}"), "`response`"},
           {rule("action: deny, response: {headers: {Content-Length: 1}}"), "cannot be set"},
           {rule(R"(action: deny, response: {headers: {A: "b\r\nC: d"}})"), "`A`"},
           {rule("action: deny, response: {status: 204, body: a}"), "cannot have a body"},
           {rule("action: challenge, difficulty: 6"), "from 1 to 5"},
           {rule(limit + "cost: {reserve: 2}"), "neither"},
           {rule(limit + "cost: {response_json: $.usage}"), "usage.total_tokens"},
           {rule(limit + "cost: {response_json: a, response_header: b}"), "together"},
           {"cors: {origins: app.test}", "with a scheme and no path"},
           {"cors: {origins: 'https://app.test/a'}", "with a scheme and no path"},
           {"cors: {origins: 'https://a*.test'}", "with a scheme and no path"},
           {"cors: {origins: '*', preflight_limit: 5}", "100/1m"},
           {"challenge_secret: short", "under 16 bytes"},
       }) {
    EXPECT_THAT(errors(text), HasSubstr(said)) << text;
  }
}

TEST_F(Config, OriginsAreKeptAsBrowsersSendThem) {
  const Settings settings = accepted(
      "cors: {origins: ['HTTPS://App.Test:443/', 'http://*.a.test:81', 'capacitor://localhost']}");
  EXPECT_THAT(settings.engine.cors.value_or(engine::Cors{}).origins,
              ElementsAre("https://app.test", "http://*.a.test:81", "capacitor://localhost"));
}

TEST_F(Config, ABodyFileWithAByteOrderMarkIsStillAPage) {
  files["etc/page.html"] = "\xEF\xBB\xBF<p>Closed";
  const Settings settings = accepted(rule("action: deny, response: {body_file: page.html}"));
  const rules::Response& response = settings.engine.rules.at(0).response;
  EXPECT_EQ(response.body, "<p>Closed");
  EXPECT_EQ(response.headers.at(0).value, "text/html; charset=utf-8");
}

TEST_F(Config, EveryReplyWithStatus429HasRetryAfter) {
  const Settings settings = accepted(rule("action: deny, response: {status: 429}"));
  EXPECT_EQ(settings.engine.rules.at(0).response.headers.at(0).name, "Retry-After");
}

}  // namespace
}  // namespace penstock::config
