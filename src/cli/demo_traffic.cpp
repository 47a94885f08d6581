#include "demo_traffic.hpp"

#include <array>
#include <chrono>
#include <cmath>
#include <random>
#include <string>
#include <string_view>

#include "penstock/base/error.hpp"
#include "penstock/wire/fetch.hpp"

namespace penstock::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto tick = 50ms;
constexpr std::uint64_t largest_answer = 65536;

constexpr std::string_view firefox =
    "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0";
constexpr std::string_view app = "Shop/4.2 (iPhone; iOS 17.5)";

struct Visitor {
  // From the ranges that are kept for documentation.
  std::string_view address;
  double requests_a_minute = 0;
  std::string_view method;
  std::string_view path;
  std::string_view user_agent;
  std::string_view user;
};

constexpr std::array visitors{
    Visitor{"203.0.113.66", 520, "GET", "/api/products", "python-requests/2.32.3"},
    Visitor{"198.51.100.14", 130, "GET", "/api/products/41", firefox},
    Visitor{"198.51.100.87", 95, "GET", "/api/products/7", app},
    Visitor{"2001:db8:4:2::9", 75, "GET", "/api/products", firefox},
    Visitor{"192.0.2.118", 55, "GET", "/api/products/12", app},
    Visitor{"192.0.2.53", 40, "GET", "/api/products/7", firefox},
    Visitor{"198.51.100.201", 24, "GET", "/api/orders", app, "maria"},
    Visitor{"192.0.2.77", 10, "POST", "/api/orders", firefox, "kenji"},
    Visitor{"203.0.113.140", 30, "POST", "/login", "Go-http-client/1.1"},
    Visitor{"203.0.113.9", 28, "GET", "/admin/users", "curl/8.5.0"},
    Visitor{"192.0.2.10", 12, "GET", "/health", "kube-probe/1.30"},
};

void visit(const http::HostPort& place, const Visitor& visitor) {
  wire::Sent sent{.method = std::string(visitor.method),
                  .fields = {{"X-Forwarded-For", std::string(visitor.address)},
                             {"User-Agent", std::string(visitor.user_agent)}}};
  if (!visitor.user.empty()) {
    sent.fields.push_back({"X-User-Id", std::string(visitor.user)});
  }
  try {
    wire::fetch({.server = place, .target = std::string(visitor.path)}, 1s, largest_answer, sent);
  } catch (const base::Error&) {  // NOLINT(bugprone-empty-catch)
    // The demo is stopping or busy, and nobody waits for this answer.
  }
}

void keep_visiting(const std::stop_token& stop, const http::HostPort& place) {
  std::minstd_rand random(std::random_device{}());
  std::uniform_real_distribution<double> chance;
  for (std::chrono::duration<double> time{0}; !stop.stop_requested(); time += tick) {
    // Traffic swells and ebbs about every minute and a half.
    const double minutes =
        (1 + 0.45 * std::sin(time / 15s)) * (tick / std::chrono::duration<double>(1min));
    for (const Visitor& visitor : visitors) {
      if (chance(random) < visitor.requests_a_minute * minutes) {
        visit(place, visitor);
      }
    }
    std::this_thread::sleep_for(tick);
  }
}

}  // namespace

std::jthread send_sample_traffic(const http::HostPort& place) {
  return std::jthread(keep_visiting, place);
}

}  // namespace penstock::cli
