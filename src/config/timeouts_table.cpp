#include "timeouts_table.hpp"

namespace penstock::config {
namespace {

Shape delay() {
  return shape::duration({}, std::chrono::days(1));
}

}  // namespace

Shape timeout() {
  return shape::duration(base::Duration(1), std::chrono::days(366));
}

const Table<Timeouts>& timeouts_table() {
  static const Table<Timeouts> table(
      {"timeouts"},
      {
          {{"header", timeout(), "10s", "For a whole request head to arrive."},
           read_timeout<&Timeouts::header>},
          {{"body", timeout(), "60s", "Without progress while reading a request body."},
           read_timeout<&Timeouts::body>},
          {{"send", timeout(), "60s", "Without progress while sending to a client."},
           read_timeout<&Timeouts::send>},
          {{"upstream", timeout(), "60s", "Without progress while waiting on the upstream."},
           read_timeout<&Timeouts::upstream>},
          {{"idle", timeout(), "75s", "Between the requests of one client connection."},
           read_timeout<&Timeouts::idle>},
          {{"connect", timeout(), "5s", "For a connection to the upstream to open."},
           read_timeout<&Timeouts::connect>},
          {{"tunnel", timeout(), "1h", "Without traffic on a WebSocket."},
           read_timeout<&Timeouts::tunnel>},
          {{"drain", delay(), "30s", "For requests in flight to finish after SIGTERM."},
           read_timeout<&Timeouts::drain>},
          {{"drain_delay", delay(), "0s",
            "After SIGTERM, how long to report unready but go on serving before the drain."},
           read_timeout<&Timeouts::drain_delay>},
      });
  return table;
}

}  // namespace penstock::config
