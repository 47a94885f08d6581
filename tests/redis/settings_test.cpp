#include "config/fixture.hpp"

namespace penstock::config {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class StoreConfig : public Config {
 protected:
  StoreConfig() { purpose = Purpose::serve; }

  Store store(const std::string& text) {
    return accepted(upstream + "store: " + text).store.value_or(Store());
  }
  std::string refusal(const std::string& text) { return errors(upstream + "store: " + text); }
};

TEST_F(StoreConfig, AUrlGivesTheServerItsUserPasswordDatabaseAndTls) {
  EXPECT_EQ(store("{redis: 'redis://cache'}"), (Store{.addresses = {{"cache", 6379}}}));
  EXPECT_EQ(store("{redis: 'rediss://sh%6Fp:a+b%40/:@c@[::1]:7000/3'}"),
            (Store{.addresses = {{"::1", 7000}},
                   .access = {"shop", "a+b@/:@c"},
                   .database = 3,
                   .tls = true}));
  EXPECT_EQ(store("{redis: 'redis://:pw@cache'}").access, (Store::Access{"", "pw"}));
  EXPECT_EQ(store("{redis: 'cache:1', password: 'a%40'}").access, (Store::Access{"", "a%40"}));
}

TEST_F(StoreConfig, SentinelsHaveCredentialsOfTheirOwn) {
  const Store read =
      store("{sentinel: {master: main, addresses: [a, 'redis://:theirs@b:1']}, password: ours}");
  EXPECT_EQ(read.kind, Store::Kind::sentinel);
  EXPECT_THAT(read.addresses, ElementsAre(http::HostPort{"a", 26379}, http::HostPort{"b", 1}));
  EXPECT_EQ(read.sentinel_access.password, "theirs");
  EXPECT_EQ(read.access.password, "ours");
}

TEST_F(StoreConfig, ReadsAClusterAndTheOtherKeys) {
  files["etc/ca.pem"] = "-----BEGIN CERTIFICATE-----";
  EXPECT_EQ(
      store("{cluster: [a, b], tls: {ca_file: ca.pem}, prefix: x, timeout: 1s, on_failure: deny}"),
      (Store{.kind = Store::Kind::cluster,
             .addresses = {{"a", 6379}, {"b", 6379}},
             .tls = true,
             .authorities = files["etc/ca.pem"],
             .prefix = "x",
             .timeout = std::chrono::seconds(1),
             .on_failure = Store::OnFailure::deny}));
}

TEST_F(StoreConfig, SaysWhatIsWrongAndNeverShowsAPassword) {
  for (const auto& [text, message] : {
           std::pair("{}", "names no server"),
           {"{redis: a, cluster: [b]}", "cluster"},
           {"{redis: 'http://:hunter2@a'}", "scheme"},
           {"{redis: 'redis://:hunter2@a:99999'}", "port"},
           {"{redis: 'redis://:hunter2@a/x'}", "database"},
           {"{redis: 'redis://:hunter2@a', password: hunter2b}", "more than one password"},
           {"{redis: 'rediss://a', tls: false}", "`tls` is off"},
           {"{cluster: 'redis://:hunter2@a,redis://:hunter2@b'}", "several URLs"},
           {"{cluster: ['redis://a/1']}", "only database 0"},
           {"{redis: a, prefix: '{x}'}", "no braces"},
           {"{sentinel: {addresses: [a]}}", "`master` is missing"},
       }) {
    EXPECT_THAT(refusal(text), AllOf(HasSubstr(message), Not(HasSubstr("hunter2"))));
  }
}

}  // namespace
}  // namespace penstock::config
