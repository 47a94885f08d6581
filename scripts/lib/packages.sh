# shellcheck shell=bash
# Sourced by the scripts: the system packages that each job needs, and how to get them.

# Debian 12's default Boost is too old, so it has 1.81 under a versioned name.
boost_packages() {
  if grep -qsx 'VERSION_CODENAME=bookworm' /etc/os-release; then
    echo libboost1.81-dev libboost-json1.81-dev
  else
    echo libboost-dev libboost-json-dev
  fi
}

# Installs those of the named Debian packages that are missing. Without apt it only names them,
# and CMake then says which of them it cannot find.
need_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "No apt-get here. This step needs your system's equivalents of: $*" >&2
    return 0
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) != installed* ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0

  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing. As root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

need_build_packages() {
  local boost
  read -ra boost <<<"$(boost_packages)"
  need_packages g++ cmake ninja-build pkgconf "${boost[@]}" libcli11-dev libfmt-dev \
    libhiredis-dev libjs-chart.js libmaxminddb-dev libnghttp2-dev libre2-dev libsodium-dev \
    libspdlog-dev libssl-dev libyaml-cpp-dev uap-core zlib1g-dev "$@"
}

need_test_packages() {
  need_build_packages libgtest-dev libgmock-dev librapidcheck-dev curl "$@"
}

# For tests/interop. Node.js may have come from somewhere other than the distribution.
need_node_packages() {
  command -v npm >/dev/null || need_packages nodejs npm
  if [[ tests/interop/package-lock.json -nt tests/interop/node_modules/.package-lock.json ]]; then
    (cd tests/interop && npm ci --ignore-scripts --no-audit --no-fund >&2)
  fi
}
