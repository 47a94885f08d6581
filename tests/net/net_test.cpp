#include <functional>
#include <set>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "penstock/net/buffer.hpp"
#include "penstock/net/deadlines.hpp"
#include "penstock/net/pacer.hpp"
#include "penstock/net/proxy_header.hpp"

namespace penstock::net {
namespace {

using namespace std::literals;

TEST(Buffer, KeepsItsBytesInOrderWhileItGrowsAndShrinks) {
  Buffer buffer;
  std::string expected;
  for (int round = 0; round < 200; ++round) {
    const std::string more(round * 37 % 5000, static_cast<char>('a' + round % 26));
    buffer.append(more);
    expected += more;
    const std::size_t used = expected.size() * (round % 5) / 4;
    buffer.consume(used);
    expected.erase(0, used);
    if (round % 3 == 0) {
      buffer.shrink();
    }
    ASSERT_EQ(buffer.view(), expected);
  }
}

TEST(Buffer, AFewBytesDoNotHoldALargeBlock) {
  Buffer buffer;
  buffer.prepare(65536);
  buffer.append("GET / HT");
  buffer.shrink();
  EXPECT_EQ(buffer.view(), "GET / HT");
  EXPECT_LT(buffer.prepare(0).size(), 1024U);
}

// After 20 ms of events, `gap` apart, that go round so many connections.
bool is_crowded(std::size_t connections, std::chrono::microseconds gap, bool reconnecting = false) {
  Pacer pacer;
  std::vector<Pacer::Stamp> stamps(connections);
  std::size_t next = 0;
  for (std::chrono::microseconds now = 1s; now < 1020ms; now += gap) {
    Pacer::Stamp& stamp = stamps[next++ % connections];
    stamp = reconnecting ? 0 : stamp;
    pacer.begin_turn(now);
    pacer.note_event(stamp);
  }
  return pacer.is_crowded();
}

TEST(Pacer, ACrowdIsManyConnectionsThatAreAllBusy) {
  EXPECT_TRUE(is_crowded(256, 10us));
  EXPECT_FALSE(is_crowded(256, 50us));
  EXPECT_FALSE(is_crowded(100, 10us));
  EXPECT_FALSE(is_crowded(4, 10us, true));
}

// The client that a header names, `nobody`, `refused` or `unfinished`, wherever it is split.
std::string client_in(const std::string& header) {
  const std::string bytes = header + "GET";
  std::set<std::string> outcomes;
  for (std::size_t split = 0; split < std::min<std::size_t>(header.size(), 200); ++split) {
    ProxyHeader reader;
    Transfer step = reader.read(bytes.substr(0, split));
    step = step.result == Io::blocked ? reader.read(bytes.substr(split)) : step;
    if (const auto& client = reader.client(); step.result == Io::ok) {
      EXPECT_EQ(split + step.size, header.size());
      outcomes.insert(client ? client->to_string() : "nobody");
    } else {
      outcomes.insert(step.result == Io::failed ? "refused" : "unfinished");
    }
  }
  return outcomes.size() == 1 ? *outcomes.begin() : "it depends on the split";
}

TEST(ProxyHeader, ALineNamesAClientOrNobody) {
  EXPECT_EQ(client_in("PROXY TCP4 192.0.2.7 192.0.2.1 65535 443\r\n"), "192.0.2.7");
  EXPECT_EQ(client_in("PROXY TCP6 2001:db8::7 ::1 1 443\r\n"), "2001:db8::7");
  EXPECT_EQ(client_in("PROXY UNKNOWN\r\n"), "nobody");
  EXPECT_EQ(client_in("PROXY UNKNOWN " + std::string(91, 'f') + "\r\n"), "nobody");
  EXPECT_EQ(client_in("PROXY UNKNOWN " + std::string(92, 'f') + "\r\n"), "refused");
  for (const char* line :
       {"POST / HTTP/1.1\r\n", "GET / HTTP/1.1\r\n", "PROXY \r\n", "PROXY UNKNOWN\n",
        "PROXY TCP4 ::1 ::1 1 2\r\n", "PROXY TCP6 1.1.1.1 1.1.1.1 1 2\r\n",
        "PROXY TCP4 1.1.1 1.1.1.1 1 2\r\n", "PROXY TCP4 1.1.1.1 1.1.1.1 1\r\n",
        "PROXY TCP4 1.1.1.1 1.1.1.1 65536 2\r\n", "PROXY TCP4 1.1.1.1 1.1.1.1 1 2 3\r\n"}) {
    EXPECT_EQ(client_in(line), "refused") << line;
  }
}

std::string binary_header(char command, char family, const std::string& rest) {
  return "\r\n\r\n\0\r\nQUIT\n"s + command + family + static_cast<char>(rest.size() >> 8U) +
         static_cast<char>(rest.size()) + rest;
}

TEST(ProxyHeader, ABinaryOneNamesAClientOrNobodyAndItsExtensionsAreSkipped) {
  const std::string ipv4 = "\1\2\3\4\5\6\7\7port";
  EXPECT_EQ(client_in(binary_header(0x21, 0x11, ipv4)), "1.2.3.4");
  EXPECT_EQ(client_in(binary_header(0x21, 0x11, ipv4 + std::string(600, '\4'))), "1.2.3.4");
  EXPECT_EQ(client_in(binary_header(0x21, 0x21, "\x20\1" + std::string(34, '\0'))), "2001::");
  EXPECT_EQ(client_in(binary_header(0x20, 0x00, "")), "nobody");
  EXPECT_EQ(client_in(binary_header(0x20, 0x11, ipv4)), "nobody");
  EXPECT_EQ(client_in(binary_header(0x21, 0x00, ipv4)), "nobody");
  EXPECT_EQ(client_in(binary_header(0x21, 0x31, std::string(216, '/'))), "nobody");
  EXPECT_EQ(client_in(binary_header(0x21, 0x21, ipv4)), "refused");
  EXPECT_EQ(client_in(binary_header(0x21, 0x41, ipv4)), "refused");
  EXPECT_EQ(client_in(binary_header(0x22, 0x11, ipv4)), "refused");
  EXPECT_EQ(client_in(binary_header(0x31, 0x11, ipv4)), "refused");
}

class Timeout final : public Deadline {
 public:
  int fired = 0;
  std::function<void()> then;

 private:
  void on_deadline() override {
    ++fired;
    if (then) {
      then();
    }
  }
};

class Wheel : public testing::Test {
 protected:
  void run_until(base::Duration end) {
    for (; now <= end; now += 10ms) {
      deadlines.expire(now);
    }
  }

  base::Duration now = 0ms;
  Deadlines deadlines{0ms};
  Timeout timeout;
};

TEST_F(Wheel, ADeadlineFiresOnceNeverEarlyAndAtMostATickLate) {
  for (const base::Duration expiry :
       {base::Duration(130ms), base::Duration(10s), base::Duration(1h)}) {
    timeout.fired = 0;
    deadlines.set(timeout, expiry);
    run_until(expiry - 1ms);
    EXPECT_EQ(timeout.fired, 0);
    run_until(expiry + Deadlines::tick);
    EXPECT_EQ(timeout.fired, 1);
  }
}

TEST_F(Wheel, ADeadlineCanBePutOffBroughtForwardAndCleared) {
  deadlines.set(timeout, 1s);
  deadlines.set(timeout, 5s);
  run_until(3s);
  EXPECT_EQ(timeout.fired, 0);
  deadlines.set(timeout, 4s);
  run_until(4s);
  EXPECT_EQ(timeout.fired, 1);
  deadlines.set(timeout, 6s);
  timeout.clear_deadline();
  run_until(10s);
  EXPECT_EQ(timeout.fired, 1);
}

TEST_F(Wheel, ADeadlineMayDestroyAnotherThatIsDueInTheSameTick) {
  auto other = std::make_unique<Timeout>();
  other->then = [] { FAIL() << "a destroyed deadline fired"; };
  timeout.then = [&] { other.reset(); };
  deadlines.set(timeout, 1s);
  deadlines.set(*other, 1s);
  run_until(2s);
  EXPECT_EQ(timeout.fired, 1);
}

TEST_F(Wheel, NothingIsMissedAfterALongStall) {
  deadlines.set(timeout, 30min);
  deadlines.expire(2h);
  EXPECT_EQ(timeout.fired, 1);
}

}  // namespace
}  // namespace penstock::net
