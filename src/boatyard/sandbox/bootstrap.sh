#!/bin/sh
# Makes a stand-in for debian:SUITE-slim. Usage: bootstrap.sh SUITE FOLDER [APT LINE...]
set -eu

# mmdebstrap calls this script back with a hook's name and the folder.
case $1 in
setup)
  mkdir -p "$2/etc/dpkg/dpkg.cfg.d" "$2/etc/apt/apt.conf.d"
  cat >"$2/etc/dpkg/dpkg.cfg.d/slim" <<'CONF'
force-unsafe-io
path-exclude /usr/share/doc/*
path-include /usr/share/doc/*/copyright
path-exclude /usr/share/info/*
path-exclude /usr/share/locale/*
path-exclude /usr/share/man/*/*
CONF
  cat >"$2/etc/apt/apt.conf.d/slim" <<'CONF'
Acquire::Languages "none";
Dir::Cache::pkgcache "";
Dir::Cache::srcpkgcache "";
CONF
  # These are in the file that mmdebstrap removes at the end.
  {
    echo 'APT::Sandbox::User "root";'
    [ -z "${APT_PROXY:-}" ] || printf 'Acquire::http::Proxy "%s";\n' "$APT_PROXY"
  } >>"$MMDEBSTRAP_APT_CONFIG"
  exit
  ;;
finish)
  # The first packages are unpacked before dpkg can leave anything out.
  find "$2/usr/share/doc" -type f ! -name copyright -delete
  find "$2/usr/share/info" "$2/usr/share/locale" "$2/usr/share/man" ! -type d -delete
  echo 'DPkg::Post-Invoke { "rm -f /var/cache/apt/archives/*.deb"; };' >>"$2/etc/apt/apt.conf.d/slim"
  # Installing a package must not start its service.
  printf '#!/bin/sh\nexit 101\n' >"$2/usr/sbin/policy-rc.d"
  chmod 755 "$2/usr/sbin/policy-rc.d"
  # mmdebstrap copies the host's.
  rm -f "$2/etc/hostname" "$2/etc/resolv.conf"
  exit
  ;;
esac

suite=$1 folder=$2
shift 2
export BOOTSTRAP_SCRIPT="$0"
# With a single id there is no tty group to mount /dev/pts for.
skip=output/dev
[ "$(awk '{ ids += $3 } END { print ids }' /proc/self/gid_map)" != 1 ] || skip=$skip,chroot/mount/dev
mmdebstrap --mode=root --variant=minbase --format=directory --skip="$skip" \
  --setup-hook='sh "$BOOTSTRAP_SCRIPT" setup "$1"' "$suite" "$folder" "$@"
sh "$0" finish "$folder"
find "$folder/dev" -mindepth 1 -delete
