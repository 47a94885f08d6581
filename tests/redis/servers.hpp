#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "support/program.hpp"

// Real servers on free loopback ports. The program is $PENSTOCK_REDIS_SERVER, or else redis-server.
// None outlives its object or the test program.
namespace penstock::support {

struct RedisAnswer {
  // Of a string, a status, an error or an integer.
  std::string text;
  std::int64_t number = 0;
  bool is_error = false;
  std::vector<RedisAnswer> items;
};

struct RedisOptions {
  // Lines for its config file.
  std::string settings;
  // The default user's.
  std::string password;
  // Also listens with TLS, with a certificate for 127.0.0.1 that is its own authority.
  bool tls = false;
  bool is_cluster_node = false;
  bool is_sentinel = false;
};

class RedisServer {
 public:
  explicit RedisServer(RedisOptions options = {});
  RedisServer(const RedisServer&) = delete;
  RedisServer& operator=(const RedisServer&) = delete;
  ~RedisServer() { kill(); }

  std::uint16_t port() const { return ports_.at(0).number; }
  std::uint16_t tls_port() const { return ports_.at(1).number; }
  std::uint16_t bus_port() const { return ports_.at(2).number; }
  std::string address() const { return "127.0.0.1:" + std::to_string(port()); }
  std::string url() const { return "redis://" + address(); }
  std::string certificate_file() const { return folder_.path() + "/cert.pem"; }
  std::string certificate() const { return folder_.read("cert.pem"); }

  // On a connection of its own. Throws if the server cannot be reached.
  RedisAnswer command(const std::vector<std::string>& words) const;
  // Whether the text of the answer has this in it.
  bool says(const std::vector<std::string>& words, const std::string& part) const;

  // SIGSTOP, SIGCONT and SIGKILL.
  void pause() const;
  void resume() const;
  void kill();
  // Again after `kill`: on the same ports, with no data.
  void start();

 private:
  // Stays bound, so that nothing else is given the port while the server is down.
  struct Port {
    Descriptor holder;
    std::uint16_t number = 0;
  };

  static Port reserve_port();

  RedisOptions options_;
  Folder folder_;
  std::vector<Port> ports_;
  pid_t pid_ = 0;
};

// A master, its replica and one sentinel.
class RedisSentinels {
 public:
  static constexpr const char* master_name = "main";

  explicit RedisSentinels(const std::string& password = "",
                          const std::string& sentinel_password = "");

  // As the sentinel sees them now.
  RedisServer& master() { return first_is_master() ? first_ : second_; }
  RedisServer& replica() { return first_is_master() ? second_ : first_; }
  RedisServer& sentinel() { return sentinel_; }
  // Returns when the sentinel names the other server. The old master may be alive or not.
  void fail_over();

 private:
  bool first_is_master() const;

  RedisServer first_;
  RedisServer second_;
  RedisServer sentinel_;
};

// Masters with equal runs of slots, in order. A new cluster takes two seconds to come up.
class RedisCluster {
 public:
  explicit RedisCluster(std::size_t masters = 3, const std::string& settings = "");

  std::size_t size() const { return nodes_.size(); }
  RedisServer& node(std::size_t index) { return *nodes_.at(index); }
  std::size_t owner_of(unsigned slot) const { return owners_.at(slot); }

  // The three steps below.
  void migrate(unsigned slot, std::size_t to);
  void begin_migration(unsigned slot, std::size_t to);
  // Moves up to `most` keys. False if there were none.
  bool move_keys(unsigned slot, std::size_t to, int most = 100);
  void end_migration(unsigned slot, std::size_t to);

 private:
  std::string id_of(std::size_t index);

  std::vector<std::unique_ptr<RedisServer>> nodes_;
  std::vector<std::size_t> owners_;
};

}  // namespace penstock::support
