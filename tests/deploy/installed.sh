#!/usr/bin/env bash
# Installs $BUILD_DIR into a temporary prefix, and runs there the test that the argument names.
set -euo pipefail
source scripts/lib/checks.sh

commands() {
  penstock --help | sed -En '/^subcommands:/I,$ s/^  ([a-z-]+)  .*/\1/p'
}

options() {
  penstock "$1" --help | sed -En 's/^ {2,6}(-[a-zA-Z], *)?--([a-z-]+).*/\2/p' | grep -vx help || true
}

# mentions_everything FILE COMMAND OPTION: the last two are printf patterns for how the file spells
# a name.
mentions_everything() {
  local text command option names
  text=$(tr -d '\134' <"$1")
  names=$(commands)
  check "--help lists the commands" grep -qx run <<<"$names"
  check "--help lists the options" grep -qx upstream < <(options run)
  # shellcheck disable=SC2059
  for command in $names; do
    check "$1 has $command" grep -qF -- "$(printf -- "$2" "$command")" <<<"$text"
    for option in $(options "$command"); do
      check "$1 has --$option" grep -qF -- "$(printf -- "$3" "$option")" <<<"$text"
    done
  done
}

# address_in LOG TEXT: waits for the address that follows the text.
address_in() {
  eventually grep -om1 "$2 127.0.0.1:[0-9]*" "$1" | grep -o '127.*'
}

the_installed_program_limits_requests() {
  local api proxy address
  touch api.log proxy.log
  perl "$source/docker/sample-api" 127.0.0.1:0 >api.log &
  api=$(address_in api.log 'sample API on')
  sed "s/:8080/:0/; s/127.0.0.1:3000/$api/; s/limit: 100/limit: 1/; s/interval: 1m/interval: 366d/" \
    share/penstock/penstock.yaml >penstock.yaml
  PENSTOCK_ADMIN=127.0.0.1:0 STATE_DIRECTORY=$PWD/state penstock run &>proxy.log &
  proxy=$!
  address=$(address_in proxy.log 'listening on')
  check "the first request gets 200" answers 200 "http://$address/"
  check "the second gets 429" answers 429 "http://$address/"
  kill "$proxy"
  check "SIGTERM ends it with status 0" wait "$proxy"
}

the_man_page_has_every_command_and_option() {
  mentions_everything share/man/man1/penstock.1 '.SS penstock %s' '--%s'
}

completions_have_every_command_and_option() {
  mentions_everything share/bash-completion/completions/penstock "'penstock %s')" ' --%s'
  mentions_everything share/zsh/site-functions/_penstock '_penstock_%s()' '--%s'
  mentions_everything share/fish/vendor_completions.d/penstock.fish ' -a %s ' ' -l %s '
}

# offers EXPECTED WORD...
offers() {
  local COMP_WORDS=("${@:2}") COMP_CWORD=$(($# - 2)) COMPREPLY
  _penstock penstock "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
  [[ ${COMPREPLY[*]} == "$1" ]]
}

bash_completes_commands_and_options() {
  # shellcheck source=/dev/null
  source share/bash-completion/completions/penstock
  check "a command" offers check penstock che
  check "a command's command" offers 'bash zsh fish' penstock completion ''
  check "an option" offers --strict penstock check --st
  check "an option after a value" offers --strict penstock check -c run --st
  check "no option of another command" offers '' penstock run --st
  check "nothing for a URL" offers '' penstock run --upstream ''
  check "no hidden command" offers '' penstock manu
}

the_example_configs_are_valid() {
  sed -n '/penstock.yaml: |/,/^---/ s/^    //p' "$source/docker/kubernetes.yaml" >kubernetes.yaml
  local file
  for file in share/penstock/penstock.yaml "$source"/docker/{,fleet/}rules/penstock.yaml kubernetes.yaml; do
    check "$file has no error or warning" penstock check --strict --config "$file"
  done
}

source=$PWD
prefix=$(mktemp -d)
trap 'jobs -p | xargs -r kill; rm -rf "$prefix"' EXIT
"$CMAKE" --install "$BUILD_DIR" --prefix "$prefix" >/dev/null
cd "$prefix"
PATH=$prefix/bin:$PATH
"$1"
