#include <gmock/gmock.h>

#include "sample.hpp"

namespace penstock::rules {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const std::string form = "application/x-www-form-urlencoded";
const std::string json = "application/json";
const std::string multipart = "multipart/form-data; boundary=edge";

std::optional<BodyFields> parse(const std::string& type, const std::string& body) {
  http::Fields headers;
  headers.add("Content-Type", type);
  return BodyFields::parse(headers, body);
}

Texts field(const std::string& type, const std::string& body, std::string_view name = "email") {
  const auto fields = parse(type, body);
  if (!fields) {
    return {"(refused)"};
  }
  std::vector<std::string_view> values;
  fields->values(name, values);
  return {values.begin(), values.end()};
}

Texts keys(const std::string& type, const std::string& body, const std::string& target = "/") {
  Visit visit({.target = target, .headers = {{"Content-Type", type}}, .body = body});
  const auto values = visit.facts.key_values(attribute("body.email"));
  return {values.begin(), values.end()};
}

std::string part(const std::string& disposition, const std::string& content = "a") {
  return "--edge\r\nContent-Disposition: form-data; " + disposition + "\r\n\r\n" + content + "\r\n";
}

TEST(Body, AFormGivesItsDecodedFields) {
  EXPECT_THAT(field(form, "x=1&em%61il=a%40b+c"), ElementsAre("a@b c"));
  EXPECT_THAT(field(form + "; charset=UTF-8", "email=a&email=b"), ElementsAre("a", "b"));
  EXPECT_THAT(field(form, "email_again=a"), IsEmpty());
  EXPECT_THAT(field(form, "x=1;email=a"), ElementsAre("a"));
  EXPECT_THAT(field(form, "email=a&password=b;c"), ElementsAre("a"));
}

TEST(Body, JsonGivesEveryValueAtAPath) {
  EXPECT_THAT(field(json, R"({"email":"a","\u0065mail":"b"})"), ElementsAre("a", "b"));
  EXPECT_THAT(
      field("application/vnd.api+json", R"({"u":{"id":1},"u.id":true,"u":[{"id":[3]}]})", "u.id"),
      ElementsAre("1", "true", "3"));
  EXPECT_THAT(field(json, R"({"email":null,"other":{"email":"a"}})"), IsEmpty());
  EXPECT_THAT(field(json, R"({"email":{"$ne":1}})"), ElementsAre(""));
}

TEST(Body, AMultipartFormGivesItsParts) {
  const std::string body =
      part("name=\"email\"", "a\r\nb") +
      part("name=photo; filename=\"me.png\"\r\nContent-Type: image/png", "\xff") +
      part("name=email\r\nContent-Type: text/plain; charset=utf-8", "") + "--edge--\r\n";
  EXPECT_THAT(field(multipart, body), ElementsAre("a\r\nb", ""));
  EXPECT_THAT(field("Multipart/Form-Data; boundary=\"edge\"", "--edge--"), IsEmpty());
}

TEST(Body, ANameFindsWhateverAFrameworkWouldTakeForIt) {
  for (const std::string name : {"user[email]", "user%5Bemail%5D", "[user][email]", "user[email",
                                 "+User[EMAIL]", "user.email", "user[email][]"}) {
    EXPECT_THAT(field(form, name + "=a", "user[email]"), ElementsAre("a")) << name;
  }
  EXPECT_THAT(field(json, R"({"uſer":{"Email":"a"}})", "user[email]"), ElementsAre("a"));
  EXPECT_THAT(field(form, "user.name=a&user+name=b", "user_name"), ElementsAre("a", "b"));
  EXPECT_THAT(field(form, "email[0]=a"), ElementsAre(""));
  EXPECT_THAT(field(form, R"( {"email":"100%"})"), ElementsAre("100%"));
}

TEST(Body, WhatUpstreamsCouldReadDifferentlyIsRefused) {
  const std::string end = "--edge--";
  const std::vector<std::pair<std::string, std::string>> bodies{
      {"text/plain", "email=a"},
      {"", "email=a"},
      {json + ", " + form, "{}"},
      {form + "; charset=ibm037", "email=a"},
      {json + "; charset=utf-8; charset=utf-16", "{}"},
      {form, "email=%u0061"},
      {form, "email=%E9"},
      {form, "email%00x=a"},
      {form, R"({"email":"a"}&email=b)"},
      {form, "email=" + std::string(BodyFields::max_size, 'a')},
      {json, R"({"email":"a"} {"email":"b"})"},
      {json, R"({"email":"a",})"},
      {json, R"([{"email":"a"}])"},
      {"multipart/form-data", part("name=email") + end},
      {multipart + "; boundary=other", part("name=email") + end},
      {multipart, part("name=email")},
      {multipart, "before\r\n" + part("name=email") + end},
      {multipart, part("name=x") + end + "\r\n" + part("name=email") + end},
      {multipart, part("name=x", "a\n" + part("name=email")) + end},
      {multipart, part("name=x; name=email") + end},
      {multipart, part("name=x; name*=utf-8''email") + end},
      {multipart, part(R"(name="e\mail")") + end},
      {multipart, part(R"(name=x; filename="; name=email")") + end},
      {multipart, part("name=x\r\nContent-Disposition: form-data; name=email") + end},
      {multipart, part("name=email\r\nContent-Transfer-Encoding: base64") + end},
      {multipart, part("name=email\r\nContent-Type: text/plain; charset=utf-16") + end},
      {multipart, part("name=_charset_", "utf-16") + end},
  };
  for (const auto& [type, body] : bodies) {
    EXPECT_FALSE(parse(type, body)) << type << "\n" << body.substr(0, 200);
  }
  for (const char* name : {"Content-Encoding", "Content-Type", "Content_Type"}) {
    http::Fields headers;
    headers.add("Content-Type", form);
    headers.add(name, "gzip");
    EXPECT_FALSE(BodyFields::parse(headers, "email=a")) << name;
  }
}

TEST(Body, Latin1IsReadWhileItIsAscii) {
  const std::string latin1 = "; charset=ISO-8859-1";
  const auto in_part = [&](const std::string& text) {
    return part("name=email\r\nContent-Type: text/plain" + latin1, text) + "--edge--";
  };
  EXPECT_THAT(field(form + latin1, "email=a%40b"), ElementsAre("a@b"));
  EXPECT_THAT(field(json + latin1, R"({"email":"a"})"), ElementsAre("a"));
  EXPECT_THAT(field(multipart, in_part("a")), ElementsAre("a"));
  EXPECT_FALSE(parse(form + latin1, "email=%C3%A9"));
  EXPECT_FALSE(parse(json + latin1, R"({"email":"é"})"));
  EXPECT_FALSE(parse(multipart, in_part("é")));
  EXPECT_FALSE(parse(multipart + latin1, part("name=email", "é") + "--edge--"));
}

TEST(Body, AnEmptyBodyOfAnyTypeHasNoFields) {
  EXPECT_THAT(field("image/png", ""), IsEmpty());
  EXPECT_THAT(field(json, ""), IsEmpty());
}

TEST(Body, SpellingsOfOneAccountMakeOneKey) {
  for (const char* text : {" Kiss\t\r\n", "\u212aI\u017fs", "\u00a0kiss\u3000\u0085", "ｋｉｓｓ",
                           "𝐤iß", "KÍSS", "ki\u0301ss", "kİss"}) {
    EXPECT_EQ(fold_key(text), "kiss") << text;
  }
  EXPECT_EQ(fold_key("ΟΔΟΣ"), fold_key("οδος"));
  EXPECT_EQ(fold_key("ИВАН"), fold_key("иван"));
  EXPECT_NE(fold_key("山田"), fold_key("田中"));
  EXPECT_THAT(keys(json, R"({"email":[" A ",7,7.0,0.7e1]})"), ElementsAre("a", "7", "7", "7"));
}

TEST(Body, AKeyCountsAQueryParameterOfTheSameName) {
  EXPECT_THAT(keys(form, "email=a", "/?next=/&email=B"), ElementsAre("a", "b"));
  EXPECT_THAT(keys(form, "", "/?email=b"), ElementsAre("b"));
  EXPECT_THAT(keys(form, "email=a", "/?email="), ElementsAre("a"));
}

TEST(Body, ItIsAskedForOnlyWhenTheRestOfARuleMatches) {
  std::vector<Rule> rules;
  for (const std::string name : {"a", "b", "c", "d"}) {
    rules.push_back({.name = name,
                     .conditions = all({is("body.email", Operator::equals, {name}),
                                        is("user_id", Operator::equals, {"ann"}),
                                        is("path", Operator::contains, {"login"})})});
  }
  const RuleSet set(rules);
  Visit elsewhere({.target = "/", .user = "ann"});
  EXPECT_THAT(elsewhere.matches(set), IsEmpty());
  EXPECT_EQ(elsewhere.identity_lookups + elsewhere.body_reads, 0);
  Visit stranger({.target = "/login", .user = "bob"});
  EXPECT_THAT(stranger.matches(set), IsEmpty());
  EXPECT_EQ(stranger.body_reads, 0);
  Visit login(
      {.target = "/login", .headers = {{"Content-Type", form}}, .user = "ann", .body = "email=C"});
  EXPECT_THAT(login.matches(set), ElementsAre(2));
}

}  // namespace
}  // namespace penstock::rules
