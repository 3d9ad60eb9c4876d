#!/usr/bin/env bash
# Run a command with a private one-node Slurm on 127.0.0.1, and stop Slurm when the command ends.
#
# usage: utils/single_node_slurm.sh COMMAND...
#   e.g. utils/single_node_slurm.sh ./run.sh --cmd slurm.py --nj 2
#
# It needs Linux with Debian's slurmctld, slurmd, slurm-client and munge, and touches none of their
# own configuration. Everything runs as the present user.
set -euo pipefail
PATH=$PATH:/usr/sbin

fail() {
  echo "single_node_slurm.sh: error: $*" >&2
  exit 1
}

if [ $# -eq 0 ] || [ "$1" = --help ]; then
  sed -n '2,8p' "$0" | cut -c 3-
  exit $(($# == 0))
fi
for program in slurmctld slurmd sbatch munged; do
  command -v "$program" >/dev/null ||
    fail "no $program; apt-get install slurmctld slurmd slurm-client munge"
done

# Slurm can listen on every address or on that of the host's name. Where that is not a loopback
# address, the daemons get a host name of their own.
host=$(hostname -s)
as_host=(env)
if [[ $(getent ahostsv4 "$(hostname)") != 127.* ]]; then
  host=localhost
  as_host=(unshare --map-current-user --keep-caps --uts sh -c 'hostname localhost && exec "$@"' -)
  "${as_host[@]}" true || fail "$(hostname) is not a loopback address, and unshare is not allowed"
fi

state=$(mktemp -d)
daemons=()
stop() {
  scancel --quiet --partition=shared 2>/dev/null || true
  kill "${daemons[@]:-}" 2>/dev/null || true
  wait
  rm -rf "$state"
}
export SLURM_CONF=$state/slurm.conf
trap stop EXIT

read -r controller_port node_port < <(python3 -c '
import socket
free = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
print(*(server.getsockname()[1] for server in free))')
cat >"$SLURM_CONF" <<END
ClusterName=spkseg
SlurmctldHost=$host
SlurmctldPort=$controller_port
SlurmdPort=$node_port
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state
SlurmdSpoolDir=$state/spool
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MailProg=/bin/true
NodeName=node NodeHostname=$host CPUs=$(OMP_NUM_THREADS='' nproc) RealMemory=$(awk '/MemTotal/ {print int($2 / 1024)}' /proc/meminfo)
PartitionName=shared Nodes=node Default=YES
END

(umask 077 && head -c 128 /dev/urandom >"$state/munge.key")
munged --foreground --force --socket="$state/munge.socket" --key-file="$state/munge.key" \
  --pid-file="$state/munge.pid" --seed-file="$state/munge.seed" &>"$state/munged.log" &
daemons+=($!)
for _ in {1..50}; do [ -S "$state/munge.socket" ] || sleep 0.1; done
"${as_host[@]}" slurmctld -D &>"$state/slurmctld.log" &
daemons+=($!)
"${as_host[@]}" slurmd -D -N node &>"$state/slurmd.log" &
daemons+=($!)

SECONDS=0
until [ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ]; do
  [ "$SECONDS" -lt 60 ] || fail "Slurm did not start"$'\n'"$(tail "$state"/*.log)"
  sleep 0.2
done
"$@"
