# shellcheck shell=bash
# What tests and benchmarks need of the machine. Source this file; `start_services` gives a throwaway PostgreSQL and Redis.

# apt_install PKG...: installs those of the Debian packages that are missing.
apt_install() {
    local package missing=() elevate=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    if ! command -v apt-get >/dev/null; then
        echo "This machine has no apt. Install the equivalent of these Debian packages: ${missing[*]}" >&2
        return 1
    fi
    ((EUID == 0)) || elevate=(sudo)
    if [[ -z ${_apt_updated:-} ]]; then
        "${elevate[@]}" apt-get update -qq >&2 || return
        _apt_updated=1
    fi
    "${elevate[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# tools NAME PACKAGE...: installs programs that Debian lacks from conda-forge, in NAME under the caller's $target.
tools() {
    [[ -d ${target:?}/$1/bin ]] && return
    command -v micromamba >/dev/null || { echo "Install micromamba, for: ${*:2}" >&2 && return 1; }
    micromamba create --yes --quiet --prefix "$(cd "$target" && pwd)/$1" --override-channels --channel conda-forge "${@:2}" >&2
}

# The SDK needs Node 26, and Debian 12 has 18.
need_node() {
    command -v npm >/dev/null && printf 'v26\n%s\n' "$(node --version)" | sort --version-sort --check=quiet && return
    tools tools-node26 nodejs=26 || return
    PATH=$(cd "$target" && pwd)/tools-node26/bin:$PATH
}

# Prints a loopback port that nothing listens on. Perl is part of every Debian system; Python is not.
free_port() {
    perl -MIO::Socket::INET -e 'print IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1)->sockport, "\n"'
}

# Starts both servers and exports MOCKYARD_TEST_DATABASE_URL and MOCKYARD_TEST_REDIS_URL.
# It takes the EXIT trap: a script that sets its own afterwards must call `stop_services` from it.
start_services() {
    compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || apt_install postgresql || return
    command -v redis-server >/dev/null || apt_install redis-server || return

    _services_dir=$(mktemp -d -t mockyard-services.XXXXXX) || return
    trap stop_services EXIT
    _start_postgres && _start_redis
}

stop_services() {
    [[ -n ${_services_dir:-} ]] || return 0
    if [[ -n ${_redis_pid:-} ]]; then
        kill "$_redis_pid" 2>/dev/null || true
        wait "$_redis_pid" 2>/dev/null || true
    fi
    if [[ -f $_services_dir/postgres/postmaster.pid ]]; then
        _postgres pg_ctl stop --silent --pgdata postgres --mode immediate || true
    fi
    rm -rf "$_services_dir"
    unset _services_dir _redis_pid
}

# Runs one of PostgreSQL's programs in the temporary folder. They refuse to run as root.
_postgres() (
    bin=$(printf '%s\n' /usr/lib/postgresql/*/bin/initdb | sort -V | tail -n 1)
    program=${bin%/initdb}/$1
    shift
    cd "$_services_dir" || exit
    if ((EUID == 0)); then
        setpriv --reuid postgres --regid postgres --init-groups "$program" "$@"
    else
        "$program" "$@"
    fi
)

_start_postgres() {
    local port
    port=$(free_port) || return
    ((EUID != 0)) || chown postgres "$_services_dir" || return
    _postgres initdb --pgdata postgres --username mockyard --auth trust --encoding UTF8 --locale C.UTF-8 --no-sync \
        >/dev/null || return
    cat >>"$_services_dir/postgres/postgresql.conf" <<CONF
listen_addresses = '127.0.0.1'
port = $port
unix_socket_directories = ''
fsync = off
max_connections = 400
CONF
    if ! _postgres pg_ctl start --silent --wait --pgdata postgres --log postgres.log; then
        cat "$_services_dir/postgres.log" >&2
        return 1
    fi
    export MOCKYARD_TEST_DATABASE_URL=postgres://mockyard@127.0.0.1:$port/postgres
}

_start_redis() {
    local port
    port=$(free_port) || return
    redis-server --bind 127.0.0.1 --port "$port" --dir "$_services_dir" --save '' --appendonly no \
        >"$_services_dir/redis.log" 2>&1 &
    _redis_pid=$!
    for _ in {1..200}; do
        if [[ $(redis-cli -h 127.0.0.1 -p "$port" ping 2>/dev/null) == PONG ]]; then
            export MOCKYARD_TEST_REDIS_URL=redis://127.0.0.1:$port
            return 0
        fi
        sleep 0.05
    done
    echo "Redis did not start:" >&2
    cat "$_services_dir/redis.log" >&2
    return 1
}
