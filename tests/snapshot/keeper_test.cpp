#include "penstock/snapshot/keeper.hpp"

#include <sstream>
#include <thread>

#include <gmock/gmock.h>

#include "penstock/limit/stack.hpp"
#include "penstock/snapshot/block_file.hpp"
#include "support/program.hpp"

namespace penstock::snapshot {
namespace {

using namespace std::chrono_literals;
using base::Instant;
using limit::Strategy;
using limit::TableSpec;

constexpr Instant noon{1'700'006'400s + 12h};
constexpr std::array timed_strategies{Strategy::fixed_window,     Strategy::sliding_window,
                                      Strategy::token_bucket,     Strategy::sliding_log,
                                      Strategy::segmented_window, Strategy::leaky_bucket};

TableSpec hourly(Strategy strategy, std::int64_t limit = 10, std::string name = "rule") {
  return {std::move(name),
          "ip",
          {.strategy = strategy, .limit = limit, .interval = 1h, .bucket_size = limit}};
}

// The counters of one process with one rule, on a clock that the test moves.
class Process {
 public:
  Process(const support::Folder& folder, const TableSpec& spec, base::Moment start) : now(start) {
    reload(spec);
    keeper_.emplace(folder.path(), store, [this] { return now; });
    hash_ = keeper_->hash();
  }

  void reload(const TableSpec& spec) { rules_ = store.adopt({spec}, {1'000'000, 10}, now.time); }
  void stop() { keeper_.reset(); }

  // As a dry run, which a leaky bucket does not make wait.
  void spend(int client, std::int64_t cost = 1) {
    limit::Stack stack;
    stack.add(demand(client, cost, false));
    stack.charge(store, now.time);
  }
  void overspend(int client) {
    limit::Stack stack;
    stack.add(demand(client, rules_.quotas[0]->limit, true));
    EXPECT_EQ(stack.charge(store, now.time), limit::Stack::Result::refused);
  }
  limit::Verdict verdict(int client) {
    limit::Stack stack;
    stack.add(demand(client, 1, true));
    stack.inspect(store, now.time);
    return stack.claims()[0].verdict;
  }
  // What remains, and how long until all is back.
  std::pair<std::int64_t, std::int64_t> standing(int client) {
    return {verdict(client).remaining, (verdict(client).reset - now.time).count()};
  }

  base::Moment now;
  limit::KeyStore store;

 private:
  limit::Demand demand(int client, std::int64_t cost, bool binding) const {
    return {rules_.tables[0].get(), rules_.quotas[0].get(), hash_(std::to_string(client)), cost,
            binding};
  }

  limit::KeyStore::Adoption rules_;
  base::KeyedHash hash_{{}};
  std::optional<Keeper> keeper_;
};

void spend_over_time(Process& process) {
  for (int step = 0; step < 9; ++step) {
    process.spend(1, 1 + step % 2);
    process.now.time += 7min + 1ms;
  }
  process.spend(1, 2);
}

TEST(Snapshot, EveryStrategyGoesOnAsIfThereHadBeenNoRestart) {
  for (const Strategy strategy : timed_strategies) {
    const support::Folder folder;
    Process first(folder, hourly(strategy), {noon});
    spend_over_time(first);
    first.stop();
    Process second(folder, hourly(strategy), {first.now.time + 1s});
    EXPECT_EQ(second.store.size(), first.store.size());
    EXPECT_GT(second.standing(1).second, 0);
    for (int step = 0; step < 40; ++step) {
      first.now = second.now;
      EXPECT_EQ(second.standing(1), first.standing(1)) << static_cast<int>(strategy);
      second.now.time += 3min;
    }
  }
}

TEST(Snapshot, AClockThatHasGoneBackGrantsNothingAndLocksNobodyOut) {
  for (const Strategy strategy : timed_strategies) {
    const support::Folder folder;
    TableSpec spec = hourly(strategy);
    spec.quota.ban = 2h;
    Process first(folder, spec, {noon});
    spend_over_time(first);
    if (strategy != Strategy::leaky_bucket) {
      first.spend(2);
      first.overspend(2);
    }
    first.stop();
    Process second(folder, spec, {first.now.time - 1000h});
    for (int step = 0; step < 50; ++step) {
      EXPECT_EQ(second.standing(1), first.standing(1)) << static_cast<int>(strategy);
      EXPECT_EQ(second.standing(2), first.standing(2)) << static_cast<int>(strategy);
      first.now.time += 3min;
      second.now.time += 3min;
    }
  }
}

TEST(Snapshot, AStepOfTheWallClockBeforeTheRestartGrantsNothing) {
  const support::Folder folder;
  Process first(folder, hourly(Strategy::token_bucket), {noon, 24h});
  first.spend(1, 10);
  first.stop();
  EXPECT_EQ(
      Process(folder, hourly(Strategy::token_bucket), {noon + 24h + 6min}).verdict(1).remaining, 1);
}

TEST(Snapshot, AConcurrencyLimitKeepsItsBansButNotItsPlaces) {
  const support::Folder folder;
  TableSpec spec = hourly(Strategy::concurrency, 2);
  spec.quota.ban = 1h;
  Process first(folder, spec, {noon});
  first.spend(1);
  first.spend(2);
  first.overspend(2);
  first.stop();
  Process second(folder, spec, {noon + 1min});
  EXPECT_EQ(second.verdict(1).remaining, 2);
  EXPECT_EQ(second.verdict(2).wait, 59min);
  second.now.time += 59min;
  EXPECT_EQ(second.verdict(2).remaining, 2);
}

TEST(Snapshot, RulesThatChangeBetweenRunsBehaveAsOnAReload) {
  const auto remaining_after = [](const std::vector<TableSpec>& runs, base::Duration gap) {
    const support::Folder folder;
    Process(folder, hourly(Strategy::fixed_window), {noon}).spend(1, 4);
    Instant time = noon;
    std::int64_t remaining = 0;
    for (const TableSpec& spec : runs) {
      remaining = Process(folder, spec, {time += gap}).verdict(1).remaining;
    }
    return remaining;
  };
  const TableSpec same = hourly(Strategy::fixed_window);
  const TableSpec other = hourly(Strategy::fixed_window, 10, "other");
  EXPECT_EQ(remaining_after({hourly(Strategy::fixed_window, 100)}, 1s), 96);
  EXPECT_EQ(remaining_after({hourly(Strategy::token_bucket)}, 1s), 10);
  EXPECT_EQ(remaining_after({hourly(Strategy::token_bucket), same}, 1s), 10);
  EXPECT_EQ(remaining_after({{"rule", "user_id", same.quota}}, 1s), 10);
  EXPECT_EQ(remaining_after({other, same}, 9min), 6);
  EXPECT_EQ(remaining_after({other, same}, 11min), 10);
}

TEST(Snapshot, NothingIsWrittenUnlessSomethingHasChanged) {
  const support::Folder folder;
  Process(folder, hourly(Strategy::fixed_window), {noon}).verdict(1);
  EXPECT_FALSE(std::filesystem::exists(folder.path() + "/counters"));
  Process(folder, hourly(Strategy::fixed_window), {noon}).spend(1);
  const std::string saved = folder.read("counters");
  Process(folder, hourly(Strategy::fixed_window), {noon + 1s}).overspend(1);
  EXPECT_EQ(folder.read("counters"), saved);
}

TEST(Snapshot, ASuccessorThatEndsBeforeItsPredecessorLosesNothing) {
  const support::Folder folder;
  const TableSpec spec = hourly(Strategy::fixed_window);
  Process(folder, spec, {noon}).spend(1);
  Process draining(folder, spec, {noon});
  Process(folder, spec, {noon}).spend(1, 2);
  Process(folder, spec, {noon}).spend(1, 3);
  draining.spend(2);
  draining.stop();
  for (int run = 0; run < 2; ++run) {
    Process next(folder, spec, {noon});
    EXPECT_EQ(next.verdict(1).remaining, 4);
    EXPECT_EQ(next.verdict(2).remaining, 9);
    next.stop();
    EXPECT_FALSE(std::filesystem::exists(folder.path() + "/counters.spare"));
  }
}

TEST(Snapshot, ASpareFileOfANewerFormatIsNeitherReplacedNorRemoved) {
  const support::Folder folder;
  const TableSpec spec = hourly(Strategy::fixed_window);
  const std::string newer = "PENSTOCK\2\2\2\2";
  folder.write("counters.spare", newer);
  Process owner(folder, spec, {noon});
  Process(folder, spec, {noon}).spend(1);
  owner.spend(2);
  owner.stop();
  EXPECT_EQ(folder.read("counters.spare"), newer);
}

TEST(Snapshot, NoKeyIsMissedWhileTheTableGrows) {
  for (const Strategy strategy : {Strategy::fixed_window, Strategy::sliding_log}) {
    constexpr int clients = 3000;
    const support::Folder folder;
    Process first(folder, hourly(strategy), {noon});
    for (int client = 0; client < clients; ++client) {
      first.spend(client, 3);
    }
    std::jthread newcomers([&](const std::stop_token& stop) {
      for (int client = clients; client < 200'000 && !stop.stop_requested(); ++client) {
        first.spend(client);
      }
    });
    first.stop();
    newcomers = {};
    Process second(folder, hourly(strategy), {noon});
    for (int client = 0; client < clients; ++client) {
      ASSERT_EQ(second.verdict(client).remaining, 7);
    }
  }
}

TEST(Snapshot, AnyChangedOrMissingByteIsNoticed) {
  const support::Folder folder;
  Process(folder, hourly(Strategy::sliding_log), {noon}).spend(1);
  const std::string whole = folder.read("counters");
  const auto read = [](const std::string& bytes) {
    std::istringstream file(bytes);
    read_snapshot(file);
  };
  EXPECT_NO_THROW(read(whole));
  EXPECT_THROW(read(whole + '\0'), Damaged);
  for (std::size_t index = 0; index < whole.size(); ++index) {
    EXPECT_THROW(read(whole.substr(0, index)), Damaged);
    for (const int bit : {0x01, 0x80}) {
      std::string changed = whole;
      changed[index] = static_cast<char>(changed[index] ^ bit);
      EXPECT_THROW(read(changed), base::Error);
    }
  }
}

TEST(Snapshot, EachListenAddressHasAFolderButAnyFreePortOnlyInAStateDir) {
  const support::Folder folder;
  const std::filesystem::path root = folder.path();
  config::Settings settings;
  settings.listen = {{{"127.0.0.1", 0}}};
  EXPECT_EQ(folder_for(settings, root), std::nullopt);
  settings.state_dir = root;
  EXPECT_EQ(folder_for(settings, root), root / "127.0.0.1_0");
  settings.listen = {{{"", 443}}, {{"", 80}}};
  EXPECT_EQ(folder_for(settings, root), root / "all_443");
  std::filesystem::create_directory(root / "all_80");
  folder.write("all_80/counters", "");
  EXPECT_EQ(folder_for(settings, root), root / "all_80");
}

// The blocks of one process.
struct Blocker {
  explicit Blocker(const support::Folder& folder) : file(folder.path(), blocks, noon) {}

  void block(const std::string& user, base::Duration duration = 1h) {
    blocks.block({engine::Subject::Kind::user, user}, duration, noon);
  }
  bool shuts_out(const std::string& user) const {
    const auto blocked = blocks.blocked();
    return blocked && blocked->users.contains(user);
  }

  engine::Blocks blocks;
  BlockFile file;
};

TEST(BlockFile, KeepsABlockAndItsLifting) {
  const support::Folder folder;
  Blocker(folder).block("ann lee");
  EXPECT_TRUE(Blocker(folder).blocks.unblock({engine::Subject::Kind::user, "ann lee"}, noon));
  EXPECT_FALSE(Blocker(folder).shuts_out("ann lee"));
}

TEST(BlockFile, ABlockThatRunsOutInADrainingProcessCostsItsSuccessorNone) {
  const support::Folder folder;
  Blocker(folder).block("ann", 1s);
  Blocker draining(folder);
  Blocker(folder).block("bob");
  draining.blocks.sweep(noon + 2s);
  draining.file.save_changes();
  EXPECT_TRUE(Blocker(folder).shuts_out("bob"));
}

TEST(BlockFile, ADamagedOneIsSetAsideAndANewerOneLeft) {
  const support::Folder folder;
  Blocker(folder).block("ann");
  const std::string damaged = folder.read("blocks") + "x";
  folder.write("blocks", damaged);
  EXPECT_FALSE(Blocker(folder).shuts_out("ann"));
  EXPECT_EQ(folder.read("blocks.damaged"), damaged);
  folder.write("blocks", "penstock blocks 2 ");
  Blocker(folder).block("bob");
  EXPECT_EQ(folder.read("blocks"), "penstock blocks 2 ");
}

}  // namespace
}  // namespace penstock::snapshot
