#include "redis/servers.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <hiredis/hiredis.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "support/waiting.hpp"

namespace penstock::support {
namespace {

using Context = std::unique_ptr<redisContext, void (*)(redisContext*)>;
using std::to_string;

constexpr std::size_t slot_count = 16384;

pid_t spawn(const Folder& folder, std::vector<std::string> words) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  const Descriptor log(checked(
      open((folder.path() + "/log").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600),
      "open"));
  const pid_t pid = checked(fork(), "fork");
  if (pid != 0) {
    return pid;
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(log.get(), STDOUT_FILENO);
  dup2(log.get(), STDERR_FILENO);
  if (chdir(folder.path().c_str()) == 0) {
    execvp(arguments.front(), arguments.data());
  }
  _exit(127);
}

Context connect_to(std::uint16_t port) {
  const timeval bound{std::chrono::duration_cast<std::chrono::seconds>(patience).count(), 0};
  Context context(redisConnectWithTimeout("127.0.0.1", port, bound), redisFree);
  if (context->err == 0) {
    redisSetTimeout(context.get(), bound);
  }
  return context;
}

RedisAnswer answer_of(const redisReply& reply) {
  RedisAnswer answer{.number = reply.integer, .is_error = reply.type == REDIS_REPLY_ERROR};
  if (reply.type == REDIS_REPLY_INTEGER) {
    answer.text = to_string(reply.integer);
  } else if (reply.str != nullptr) {
    answer.text.assign(reply.str, reply.len);
  }
  for (std::size_t index = 0; index < reply.elements; ++index) {
    answer.items.push_back(answer_of(*reply.element[index]));
  }
  return answer;
}

RedisAnswer exchange(redisContext& context, const std::vector<std::string>& words) {
  std::vector<const char*> starts;
  std::vector<std::size_t> sizes;
  for (const std::string& word : words) {
    starts.push_back(word.data());
    sizes.push_back(word.size());
  }
  const std::unique_ptr<void, void (*)(void*)> reply(
      context.err != 0
          ? nullptr
          : redisCommandArgv(&context, static_cast<int>(words.size()), starts.data(), sizes.data()),
      freeReplyObject);
  if (!reply) {
    throw std::runtime_error(words.front() + " failed: " + context.errstr);
  }
  return answer_of(*static_cast<const redisReply*>(reply.get()));
}

void require(const RedisServer& server, const std::vector<std::string>& words) {
  if (const RedisAnswer answer = server.command(words); answer.is_error) {
    throw std::runtime_error(words.front() + " failed: " + answer.text);
  }
}

RedisOptions replicated(const std::string& password) {
  return {.settings = "repl-diskless-sync-delay 0\nrepl-diskless-sync no\nhz 100\nmasterauth \"" +
                      password + "\"\n",
          .password = password};
}

}  // namespace

RedisServer::Port RedisServer::reserve_port() {
  Descriptor holder(checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  checked(bind(holder.get(), reinterpret_cast<sockaddr*>(&address), size), "bind");
  checked(getsockname(holder.get(), reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
  const int on = 1;
  checked(setsockopt(holder.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)), "setsockopt");
  return {std::move(holder), ntohs(address.sin_port)};
}

RedisServer::RedisServer(RedisOptions options) : options_(std::move(options)) {
  std::generate_n(std::back_inserter(ports_), 3, reserve_port);
  std::string config = "bind 127.0.0.1\nport " + to_string(port()) + "\n";
  if (!options_.is_sentinel) {
    config += "save \"\"\n";
  }
  if (!options_.password.empty()) {
    config += "requirepass \"" + options_.password + "\"\n";
  }
  if (options_.is_cluster_node) {
    config += "cluster-enabled yes\ncluster-port " + to_string(bus_port()) + "\n";
  }
  if (options_.tls) {
    waitpid(spawn(folder_, {"openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj",
                            "/CN=store", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout",
                            "key.pem", "-out", "cert.pem"}),
            nullptr, 0);
    config += "tls-cert-file cert.pem\ntls-key-file key.pem\ntls-auth-clients no\ntls-port " +
              to_string(tls_port()) + "\n";
  }
  folder_.write("redis.conf", config + options_.settings + "\n");
  start();
}

void RedisServer::start() {
  const char* program = std::getenv("PENSTOCK_REDIS_SERVER");
  std::vector<std::string> words{program != nullptr ? program : "redis-server",
                                 folder_.path() + "/redis.conf"};
  if (options_.is_sentinel) {
    words.emplace_back("--sentinel");
  }
  unlink((folder_.path() + "/dump.rdb").c_str());
  pid_ = spawn(folder_, words);
  wait_until(words.front() + " to listen", [&] {
    if (waitpid(pid_, nullptr, WNOHANG) != 0) {
      pid_ = 0;
      throw std::runtime_error(words.front() + " has not started:\n" + folder_.read("log"));
    }
    return connect_to(port())->err == 0;
  });
  command({"PING"});
}

RedisAnswer RedisServer::command(const std::vector<std::string>& words) const {
  const Context context = connect_to(port());
  if (!options_.password.empty()) {
    exchange(*context, {"AUTH", options_.password});
  }
  return exchange(*context, words);
}

bool RedisServer::says(const std::vector<std::string>& words, const std::string& part) const {
  return command(words).text.find(part) != std::string::npos;
}

void RedisServer::pause() const {
  if (pid_ != 0) {
    ::kill(pid_, SIGSTOP);
    waitpid(pid_, nullptr, WUNTRACED);
  }
}

void RedisServer::resume() const {
  if (pid_ != 0) {
    ::kill(pid_, SIGCONT);
  }
}

void RedisServer::kill() {
  if (const pid_t pid = std::exchange(pid_, 0); pid != 0) {
    ::kill(pid, SIGKILL);
    waitpid(pid, nullptr, 0);
  }
}

RedisSentinels::RedisSentinels(const std::string& password, const std::string& sentinel_password)
    : first_(replicated(password)),
      second_(replicated(password)),
      sentinel_({.password = sentinel_password, .is_sentinel = true}) {
  require(second_, {"REPLICAOF", "127.0.0.1", to_string(first_.port())});
  wait_until("the replica to catch up", [this] {
    return second_.says({"INFO", "replication"}, "master_link_status:up");
  });
  require(sentinel_,
          {"SENTINEL", "MONITOR", master_name, "127.0.0.1", to_string(first_.port()), "1"});
  if (!password.empty()) {
    require(sentinel_, {"SENTINEL", "SET", master_name, "auth-pass", password});
  }
}

bool RedisSentinels::first_is_master() const {
  return sentinel_.command({"SENTINEL", "get-master-addr-by-name", master_name}).items.at(1).text ==
         to_string(first_.port());
}

void RedisSentinels::fail_over() {
  const bool was_first = first_is_master();
  wait_until("the sentinel to accept a failover", [this] {
    return !sentinel_.command({"SENTINEL", "FAILOVER", master_name}).is_error;
  });
  wait_until("the failover", [&] { return first_is_master() != was_first; });
}

RedisCluster::RedisCluster(std::size_t masters, const std::string& settings) {
  for (std::size_t slot = 0; slot < slot_count; ++slot) {
    owners_.push_back(slot * masters / slot_count);
  }
  for (std::size_t index = 0; index < masters; ++index) {
    nodes_.push_back(
        std::make_unique<RedisServer>(RedisOptions{.settings = settings, .is_cluster_node = true}));
    const auto [first, end] = std::equal_range(owners_.begin(), owners_.end(), index);
    require(node(index), {"CLUSTER", "ADDSLOTSRANGE", to_string(first - owners_.begin()),
                          to_string(end - owners_.begin() - 1)});
    require(node(index), {"CLUSTER", "SET-CONFIG-EPOCH", to_string(index + 1)});
    for (std::size_t other = 0; other < index; ++other) {
      require(node(index), {"CLUSTER", "MEET", "127.0.0.1", to_string(node(other).port()),
                            to_string(node(other).bus_port())});
    }
  }
  for (const auto& each : nodes_) {
    wait_until("the cluster to form", [&] {
      return each->says({"CLUSTER", "INFO"}, "cluster_state:ok") &&
             each->says({"CLUSTER", "INFO"}, "cluster_slots_ok:16384");
    });
  }
}

std::string RedisCluster::id_of(std::size_t index) {
  return node(index).command({"CLUSTER", "MYID"}).text;
}

void RedisCluster::migrate(unsigned slot, std::size_t to) {
  begin_migration(slot, to);
  wait_until("the keys to move", [&] { return !move_keys(slot, to); });
  end_migration(slot, to);
}

void RedisCluster::begin_migration(unsigned slot, std::size_t to) {
  const std::size_t from = owner_of(slot);
  require(node(to), {"CLUSTER", "SETSLOT", to_string(slot), "IMPORTING", id_of(from)});
  require(node(from), {"CLUSTER", "SETSLOT", to_string(slot), "MIGRATING", id_of(to)});
}

bool RedisCluster::move_keys(unsigned slot, std::size_t to, int most) {
  const RedisServer& from = node(owner_of(slot));
  const RedisAnswer keys =
      from.command({"CLUSTER", "GETKEYSINSLOT", to_string(slot), to_string(most)});
  if (keys.items.empty()) {
    return false;
  }
  std::vector<std::string> words{"MIGRATE", "127.0.0.1", to_string(node(to).port()), "", "0",
                                 "5000",    "KEYS"};
  for (const RedisAnswer& key : keys.items) {
    words.push_back(key.text);
  }
  require(from, words);
  return true;
}

void RedisCluster::end_migration(unsigned slot, std::size_t to) {
  const std::vector<std::string> words{"CLUSTER", "SETSLOT", to_string(slot), "NODE", id_of(to)};
  require(node(to), words);
  for (const auto& each : nodes_) {
    require(*each, words);
  }
  owners_.at(slot) = to;
}

}  // namespace penstock::support
