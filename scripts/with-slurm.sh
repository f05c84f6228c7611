#!/usr/bin/env bash
# Start a one-node SLURM on loopback, run the given command against it, and stop it again.
set -euo pipefail

PATH=$PATH:/usr/sbin
if [ "$(id -u)" != 0 ] || ! hash munged slurmctld slurmd sbatch 2>/dev/null; then
  echo "This needs root, and Debian's packages: apt-get install slurmctld slurmd slurm-client munge" >&2
  exit 2
fi

dir=$(mktemp -d)
host=$(hostname -s)
daemons=()
stop() {
  scancel --partition=test 2>/dev/null || true
  kill "${daemons[@]}" 2>/dev/null || true
  wait
  rm -rf "$dir"
}
# Nothing that names another cluster or job may reach the command.
unset "${!SLURM_@}" "${!SBATCH_@}" "${!SALLOC_@}" "${!SRUN_@}" "${!SQUEUE_@}" "${!SCANCEL_@}"
export SLURM_CONF=$dir/slurm.conf GAT_TEST_CLUSTER=1
trap stop EXIT

read -r controller_port node_port < <(python3 -c '
import socket
print(*(each.getsockname()[1] for each in [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]))')

mkdir "$dir/state" "$dir/spool"
(umask 077 && head -c 128 /dev/urandom > "$dir/key")
cat > "$SLURM_CONF" <<CONF
ClusterName=gat-bench
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$controller_port
SlurmdPort=$node_port
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
# A requeued job waits for its old credential to expire.
AuthInfo=socket=$dir/munge.sock,cred_expire=5
SlurmUser=root
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=500
SchedulerParameters=sched_interval=2
KillWait=2
# A busy machine is not a dead node, and ended jobs stay listed until the tests have looked.
MessageTimeout=100
BatchStartTimeout=600
UnkillableStepTimeout=600
SlurmdTimeout=0
ReturnToService=2
MinJobAge=3600
# The same node on every machine, with room for a job that submits jobs.
SlurmdParameters=config_overrides
MpiDefault=none
NodeName=$host NodeAddr=127.0.0.1 CPUs=8 RealMemory=8000 State=UNKNOWN
PartitionName=test Nodes=ALL Default=YES State=UP
CONF

start() {
  "$@" >> "$dir/log" 2>&1 &
  daemons+=($!)
}
wait_for() {
  for _ in $(seq 1200); do
    if eval "$1"; then return; fi
    kill -0 "${daemons[-1]}" 2>/dev/null || break
    sleep 0.5
  done
  cat "$dir/log" >&2
  exit 1
}
start munged -F -f --socket="$dir/munge.sock" --key-file="$dir/key" --pid-file="$dir/munge.pid" --seed-file="$dir/seed"
wait_for '[ -S "$dir/munge.sock" ]'
start slurmctld -D
start slurmd -D
wait_for '[ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ]'

"$@"
