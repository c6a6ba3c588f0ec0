#!/usr/bin/env bash
# Runs a command on "alpha", with a host "beta" beside it that ./remote reaches as ssh would.
# Call it inside `unshare -rnmu`. Beta has network, mount, UTS and time namespaces of its own.
set -euo pipefail

hostname alpha
printf '127.0.0.1 localhost\n10.77.0.1 alpha\n10.77.0.2 beta\n' >hosts
mount --bind hosts /etc/hosts
mount -t sysfs sysfs /sys  # UCX finds the network's devices there.
mkfifo ready
unshare -nmuT --monotonic 5000 sh -c \
  'hostname beta; mount -t sysfs sysfs /sys; sleep 200 & echo $! >ready; wait' >/dev/null 2>&1 &
read -r beta <ready
trap 'kill "$beta"' EXIT

ip link add to-beta type veth peer name to-alpha netns "$beta"
ip address add 10.77.0.1/24 dev to-beta
ip link set to-beta up
ip link set lo up
nsenter -t "$beta" -n sh -ec \
  'ip address add 10.77.0.2/24 dev to-alpha; ip link set to-alpha up; ip link set lo up'
for pid in $$ "$beta"; do
  until grep -qx up /proc/"$pid"/root/sys/class/net/to-*/operstate; do sleep 0.05; done
done

# Like ssh, it starts from an empty environment in another folder.
cat >remote <<EOF
#!/bin/sh
while [ "\$1" != beta ]; do shift; done
shift
cd /
exec env -i PATH="$PATH" HOME="$PWD" ASAN_OPTIONS="${ASAN_OPTIONS:-}" \\
  UCX_MEM_EVENTS=no nsenter -t $beta -n -m -u -T sh -c "\$*"
EOF
chmod +x remote
"$@"
