#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <boost/json/parse.hpp>
#include <boost/json/value.hpp>

#include "support/fixture.hpp"

namespace penstock::support {

// A daemon with an admin listener, and a folder and an upstream of its own.
class Instance {
 public:
  explicit Instance(const std::string& settings = "", std::vector<std::string> environment = {})
      : environment_(std::move(environment)) {
    upstream.listen();
    upstream.serve_all();
    configure(settings);
    start();
  }
  ~Instance() { EXPECT_NO_THROW(EXPECT_EQ(program->stop(), 0) << program->errors()); }

  void configure(const std::string& settings) const {
    std::string text = "listen: 127.0.0.1:0\nworkers: 1\nlog: {access: off}\n";
    text += "identity: {header: {name: X-User, from: [127.0.0.0/8]}}\n";
    text += settings.find("admin:") == std::string::npos ? "admin: 127.0.0.1:0\n" : "";
    text += settings.find("state_dir:") == std::string::npos ? "state_dir: state\n" : "";
    folder.write("penstock.yaml", text + "upstream: " + upstream.url() + "\n" + settings);
  }

  void start() {
    program = std::make_unique<Program>(folder, Launch{{"run"}, environment_});
    port_ = program->port();
    const std::string marker = "admin at 127.0.0.1:";
    const std::string log = program->errors();
    admin_port =
        static_cast<std::uint16_t>(std::stoi(log.substr(log.find(marker) + marker.size())));
  }
  void stop() const { ASSERT_EQ(program->stop(), 0); }

  std::string address() const { return "127.0.0.1:" + std::to_string(admin_port); }
  std::string token() const {
    const std::string text = folder.read("state/admin-token");
    return text.substr(0, text.find('\n'));
  }
  std::string credentials() const {
    return "Host: " + address() + "\r\nAuthorization: Bearer " + token() + "\r\n";
  }

  // The status that a client of the proxy gets.
  int visit(const std::string& from = "127.0.0.1", const std::string& target = "/",
            const std::string& fields = "") const {
    return Connection::to(port_, from).ask(get(target, fields)).status;
  }
  // To the admin listener, with just these fields. `request` is a method and a target.
  Message send(const std::string& request, const std::string& fields,
               const std::string& body = "") const {
    return Connection::to(admin_port)
        .ask(request + " HTTP/1.1\r\n" + fields + content_length(body.size()) + "\r\n" + body);
  }
  Message call(const std::string& request, const std::string& body = "") const {
    return send(request, credentials(), body);
  }
  boost::json::value ask(const std::string& request, const std::string& body = "") const {
    const Message answer = call(request, body);
    EXPECT_EQ(answer.status, 200) << answer.body;
    return boost::json::parse(answer.body);
  }
  Result command(std::vector<std::string> words, std::vector<std::string> environment = {}) const {
    words.insert(words.end(), {"--admin", address()});
    return run_to_end(folder, {std::move(words), std::move(environment)});
  }

  Folder folder;
  Upstream upstream;
  std::unique_ptr<Program> program;
  std::uint16_t admin_port = 0;

 private:
  std::vector<std::string> environment_;
  std::uint16_t port_ = 0;
};

}  // namespace penstock::support
