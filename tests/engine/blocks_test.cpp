#include "fixture.hpp"

namespace penstock::engine {
namespace {

using Blocking = EngineTest;

Subject ip(std::string_view text) {
  return Subject::of_ip(text, 64).value_or(Subject{});
}

TEST(Subjects, HaveOneSpelling) {
  EXPECT_EQ(ip("::ffff:192.0.2.1").name, "192.0.2.1");
  EXPECT_EQ(ip("192.0.2.9/24").name, "192.0.2.0/24");
  EXPECT_EQ(ip("2001:DB8::1").name, "2001:db8::/64");
  EXPECT_EQ(ip("2001:db8::1/128").name, "2001:db8::1/128");
  EXPECT_FALSE(Subject::of_ip("alice", 64));
  EXPECT_FALSE(Subject::of_user("a\nb"));
}

TEST_F(Blocking, ComesBeforeABypassAndEndsByItself) {
  load({{.name = "free", .action = rules::Action::bypass}});
  ASSERT_TRUE(counters.blocks().block(ip("192.0.2.0/24"), 1min, now.time));
  EXPECT_EQ(send(), "denied by admin.block");
  EXPECT_EQ(send({.ip = "192.0.3.1"}), "passed by free");
  counters.sweep(now.time + 59s);
  EXPECT_EQ(send(), "denied by admin.block");
  counters.sweep(now.time + 60s);
  EXPECT_EQ(send(), "passed by free");
}

TEST_F(Blocking, FollowsAUserWhomNoRuleAsksFor) {
  load({});
  counters.blocks().block({Subject::Kind::user, "ann"}, 1min, now.time);
  EXPECT_EQ(send(), "passed");
  transaction.assume_user(std::make_shared<identity::User>("ann"));
  EXPECT_EQ(send(), "denied by admin.block");
  EXPECT_TRUE(counters.blocks().unblock({Subject::Kind::user, "ann"}, now.time));
  EXPECT_EQ(send(), "passed");
}

TEST(Blocks, AnOlderCopyDoesNotUndoALift) {
  Blocks here;
  Blocks there;
  there.block(ip("192.0.2.1"), 1h, midnight + 5s);
  here.merge(there.all(), midnight);
  EXPECT_TRUE(here.unblock(ip("192.0.2.1"), midnight));
  here.merge(there.all(), midnight + 30min);
  there.merge(here.all(), midnight + 30min);
  EXPECT_FALSE(here.blocked());
  EXPECT_FALSE(there.blocked());
  EXPECT_EQ(Block::parse(here.all().at(0).to_string()), here.all().at(0));
  here.sweep(midnight + 2h);
  EXPECT_TRUE(here.all().empty());
}

TEST(Blocks, AreBoundedAndALiftMakesRoom) {
  std::vector<Block> many;
  for (std::size_t i = 0; i < Blocks::most; ++i) {
    many.push_back(
        {{Subject::Kind::user, std::to_string(i)}, midnight, midnight + 1h, midnight + 1h});
  }
  Blocks blocks;
  blocks.merge(many, midnight);
  EXPECT_FALSE(blocks.block(ip("192.0.2.1"), 1h, midnight));
  blocks.unblock(many[0].subject, midnight);
  EXPECT_TRUE(blocks.block(ip("192.0.2.1"), 1h, midnight));
}

}  // namespace
}  // namespace penstock::engine
