#include "penstock/cli/cli.hpp"

#include <cstdio>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "commands.hpp"
#include "reference.hpp"

namespace penstock::cli {
namespace {

constexpr int most_key_parts = 64;

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "penstock " PENSTOCK_VERSION);
    app_.footer("Start with `penstock demo`. `penstock COMMAND --help` shows a command's options.");
    app_.require_subcommand(0, 1);

    CLI::App& run = add("run", "Serve, in the foreground", run_command);
    CLI::Option* upstream =
        run.add_option("--upstream", options_.upstream, "Run with no file, in front of this server")
            ->type_name("URL")
            ->excludes(add_config(run));
    run.add_option("--limit", options_.limit,
                   "With --upstream: requests per address in a fixed window, as in 100/1m")
        ->type_name("RATE")
        ->needs(upstream);
    add_listen(run)->needs(upstream);

    add("init", "Write a starter config and its rule tests", init_command)
        .add_option("DIR", options_.folder, "Default: the current folder");

    CLI::App& check = add("check", "Validate a config, as run would", check_command);
    add_config(check);
    check.add_flag("--strict", options_.strict, "Fail on warnings too");
    add_json(check);

    CLI::App& test = add("test", "Run rule tests on a virtual clock", test_command);
    test.add_option("FILE", options_.files, "Rule tests, such as penstock.test.yaml")->required();
    add_json(test);

    add_explain();
    add_replay();
    add_api_key();

    add_daemon_commands();
    add_keys();
    add_blocks();

    CLI::App& demo =
        add("demo", "Run example rules in front of a built-in sample API", demo_command);
    add_listen(demo);
    demo.add_flag("--traffic", options_.traffic,
                  "Send sample requests from made-up clients, for the dashboard to show");
    add("schema", "Print the config's JSON Schema, for editors", schema_command);
    add_reference_commands(app_);
  }

  int run(int argc, const char* const* argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? success : misuse;
    }
    if (command_ == nullptr) {
      fmt::print(stderr, "{}", app_.help());
      return misuse;
    }
    return command_(options_);
  }

 private:
  using Command = int (*)(const Options&);

  CLI::App& add(const char* name, const char* description, Command command) {
    return add(app_, name, description, command);
  }

  CLI::App& add(CLI::App& parent, const char* name, const char* description, Command command) {
    return *parent.add_subcommand(name, description)->callback([this, command] {
      command_ = command;
    });
  }

  // Makes it one that talks to the running daemon.
  CLI::App& remote(CLI::App& command) {
    add_config(command);
    command.add_option("--admin", options_.admin, "Default: the config's admin address")
        ->type_name("ADDR");
    add_json(command);
    return command;
  }

  void add_daemon_commands() {
    remote(add("health", "Ask the running daemon whether it is ready", health_command));
    remote(add("status", "Show how the running daemon and its rules stand", status_command));
    remote(add("reload", "Reload the config, and print the changes or the errors", reload_command));
    remote(add("dashboard", "Print a link that logs in to the dashboard", dashboard_command));
  }

  void add_keys() {
    CLI::App& keys = *app_.add_subcommand("keys", "Show or reset one client's quota");
    keys.require_subcommand(1);
    for (CLI::App* command :
         {&add(keys, "show", "Show what is left, and charge nothing", show_key_command),
          &add(keys, "reset", "Forget what was used, and lift any ban", reset_key_command)}) {
      command->add_option("RULE", options_.rule, "The name of a rate limit")->required();
      // One value of many words, since CLI11 would split the `[a,b]` in an ordinary list.
      command
          ->add_option("KEY", options_.key,
                       "An address, a user id, a header's value: one for each part of limit_by")
          ->type_size(most_key_parts)
          ->expected(1)
          ->allow_extra_args(false)
          ->take_all()
          ->option_text("TEXT ...");
      remote(*command);
    }
  }

  void add_blocks() {
    CLI::App& block =
        add("block", "Block an address, a range or a user, ahead of all rules", block_command);
    add_subject(block);
    block.add_option("--for", options_.duration, "How long, such as 15m or 7d. Default: 1h")
        ->type_name("TIME");
    remote(block);
    CLI::App& unblock = add("unblock", "Lift a block", unblock_command);
    add_subject(unblock);
    remote(unblock);
    remote(add("blocks", "List the blocks in force", blocks_command));
  }

  void add_subject(CLI::App& command) {
    CLI::Option* ip = command.add_option("IP", options_.ip, "An address, or a CIDR range");
    command.add_option("--user", options_.user, "A user, in place of IP")
        ->type_name("ID")
        ->excludes(ip);
  }

  void add_explain() {
    CLI::App& explain =
        add("explain", "Show how the rules decide one request, and why", explain_command);
    explain.add_option("METHOD", options_.method, "Such as GET")->required();
    explain.add_option("URL", options_.url, "A whole URL, or a path")->required();
    explain.add_option("-H,--header", options_.headers, "A header, as 'Name: value'")
        ->type_name("HEADER")
        ->allow_extra_args(false);
    explain.add_option("-d,--data", options_.data, "The body: a form, or a JSON object")
        ->type_name("TEXT");
    explain.add_option("--ip", options_.ip, "The peer's address. Default: 192.0.2.1")
        ->type_name("IP");
    CLI::Option* user =
        explain.add_option("--user", options_.user, "Take this user as verified")->type_name("ID");
    add_claim(explain)->needs(user);
    add_config(explain);
    add_json(explain);
  }

  void add_replay() {
    CLI::App& replay =
        add("replay", "Show what the rules would have done to an access log", replay_command);
    replay
        .add_option("LOG", options_.files,
                    "In Penstock's, the common or the combined format, plain or gzip. - is "
                    "standard input")
        ->required();
    add_config(replay);
    replay
        .add_option("--against", options_.against, "Also show what would change with this config")
        ->type_name("FILE");
    replay.add_option("--html", options_.html, "Also write the report as a page, with plots")
        ->type_name("FILE");
    replay.add_option("--window", options_.window, "How far out of order a line may be")
        ->type_name("LINES")
        ->check(CLI::Range(1, 100'000'000))
        ->capture_default_str();
    add_json(replay);
  }

  void add_api_key() {
    CLI::App& api_key =
        add("api-key", "Make an API key, and print its entry for the key file", api_key_command);
    api_key.add_option("USER", options_.user, "The id of the key's user")->required();
    add_claim(api_key);
    api_key
        .add_option("--file", options_.key_file,
                    "Append the entry to this file, and print only the key. Without it, the entry "
                    "goes to standard output and the key to standard error")
        ->type_name("FILE");
  }

  CLI::Option* add_claim(CLI::App& command) {
    return command.add_option("--claim", options_.claims, "One of that user's claims")
        ->type_name("NAME=VALUE")
        ->allow_extra_args(false);
  }

  CLI::Option* add_config(CLI::App& command) {
    return command
        .add_option("-c,--config", options_.config,
                    "Default: $PENSTOCK_CONFIG, ./penstock.yaml, then /etc/penstock/penstock.yaml")
        ->type_name("FILE");
  }

  CLI::Option* add_listen(CLI::App& command) {
    return command
        .add_option("--listen", options_.listen, "Default: $PENSTOCK_LISTEN, else 127.0.0.1:8080")
        ->type_name("ADDR");
  }

  void add_json(CLI::App& command) { command.add_flag("--json", options_.json, "Report as JSON"); }

  CLI::App app_{"Penstock: an HTTP reverse-proxy firewall with exact rate limits.", "penstock"};
  Options options_;
  Command command_ = nullptr;
};

}  // namespace

int run(int argc, const char* const* argv) {
  try {
    return CommandLine().run(argc, argv);
  } catch (const std::exception& error) {
    fmt::print(stderr, "penstock: {}\n", error.what());
    return dynamic_cast<const Misuse*>(&error) != nullptr ? misuse : failure;
  }
}

}  // namespace penstock::cli
