# Shared by install-containers, with-containers and real-node.
ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
ACCOUNT=remit-containers
ACCOUNT_HOME=/var/lib/$ACCOUNT

fail() {
  echo "$(basename "$0"): $*" >&2
  exit 1
}

[ "$(id -u)" = 0 ] || fail 'run this as root. With Docker of your own you do not need it: run `npm run test:system`.'
[ -x "$ROOT/node_modules/.bin/tsx" ] || fail 'run `npm ci` first.'

# The folder of a pinned tool. Its name holds the version.
tool_prefix() {
  (cd "$ROOT" && node --import tsx -e "import('./build/tools.ts').then((it) => console.log(it.toolPrefix('$1')))")
}

NODE_PREFIX=$(tool_prefix node24)
OPA_PREFIX=$(tool_prefix opa)
NODE_IMAGE=localhost/remit-base:$(basename "$NODE_PREFIX")
OPA_IMAGE=localhost/remit-base:$(basename "$OPA_PREFIX")

as_account() {
  (cd / && setpriv --reuid "$ACCOUNT" --regid "$ACCOUNT" --init-groups \
    env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME="$ACCOUNT_HOME" USER="$ACCOUNT" XDG_RUNTIME_DIR="/run/$ACCOUNT" "$@")
}

# build_image [BUILDAH FLAG…] builds the commit REMIT_TEST_REVISION, with the filesystem server inside.
build_image() {
  local context=/run/$ACCOUNT/context secret=() server=@modelcontextprotocol/server-filesystem version
  as_account mkdir "$context"
  # File modes are part of the cache's key, and testcontainers sends them with this mask.
  git -C "$ROOT" -c tar.umask=022 archive "$REMIT_TEST_REVISION" | as_account tar -xp -C "$context"
  if [ -n "${NODE_EXTRA_CA_CERTS:-}" ]; then
    install -m 644 "$NODE_EXTRA_CA_CERTS" /run/ca.pem
    secret=(--secret id=ca,src=/run/ca.pem)
  fi
  version=$(node -p "require('$context/package-lock.json').packages['node_modules/$server'].version")
  as_account buildah build --layers --pull-never --isolation chroot --network host --format docker "${secret[@]}" \
    --build-arg "NODE_IMAGE=$NODE_IMAGE" --build-arg "OPA_IMAGE=$OPA_IMAGE" --build-arg "SERVERS=$server@$version" \
    "$@" "$context" &>/run/build.log || fail "$(cat /run/build.log)"
}

# isolated [UNSHARE FLAG…] -- FUNCTION [ARGUMENT…]
# An empty /run hides every other container service. All that the function starts ends with its process namespace.
isolated() {
  local flags=()
  while [ "$1" != -- ]; do flags+=("$1") && shift; done
  shift
  setpriv --pdeathsig KILL unshare --mount --pid --fork --kill-child --mount-proc "${flags[@]}" bash -euo pipefail -c "
    $(declare -p ROOT ACCOUNT ACCOUNT_HOME NODE_PREFIX OPA_PREFIX NODE_IMAGE OPA_IMAGE)
    $(declare -f)"'
    mount -t tmpfs -o mode=755 tmpfs /run
    install -d -o "$ACCOUNT" -g "$ACCOUNT" -m 700 "/run/$ACCOUNT"
    "$@"' "$(basename "$0")" "$@"
}
