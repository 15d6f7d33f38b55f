#!/usr/bin/env bash
# Runs a command beside a one-node Slurm of its own. Needs root, and Debian's slurmctld, slurmd,
# slurm-client, munge and iproute2.
#
# The daemons listen on every address, so they get a network that has only loopback. With their
# own mounts and process tree, they leave /etc/slurm alone and end when the command does.
set -euo pipefail
if [[ -z "${HELDOUT_SLURM:-}" ]]; then
    HELDOUT_SLURM="$(mktemp -d)"
    export HELDOUT_SLURM
    trap 'rm -rf "$HELDOUT_SLURM"' EXIT
    unshare --net --mount --pid --fork --mount-proc --kill-child bash "$0" "$@"
    exit
fi

home="$HELDOUT_SLURM"
host="$(hostname -s)"
chmod 755 "$home"
mkdir "$home"/{etc,state,spool}
ip link set lo up
ip address add 127.0.0.2/8 dev lo # Without a second address, name lookups find no IPv4.

cat >"$home/etc/slurm.conf" <<CONF
ClusterName=heldout
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$home/munge.socket
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
ReturnToService=2
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
SlurmctldLogFile=$home/slurmctld.log
SlurmdLogFile=$home/slurmd.log
JobCompType=jobcomp/filetxt
JobCompLoc=$home/jobs.txt
GresTypes=gpu
NodeName=$host NodeAddr=127.0.0.1 CPUs=2 RealMemory=64000 Gres=gpu:1
PartitionName=main Nodes=ALL Default=YES
PartitionName=long Nodes=ALL
CONF
echo "Name=gpu File=/dev/null" >"$home/etc/gres.conf" # Enough for Slurm to hand one out.
mount --bind "$home/etc" /etc/slurm

(umask 077 && head -c 1024 /dev/urandom >"$home/munge.key")
munged --force --socket="$home/munge.socket" --key-file="$home/munge.key" \
    --pid-file="$home/munge.pid" --log-file="$home/munge.log" --seed-file="$home/munge.seed"
slurmctld
slurmd
for _ in {1..60}; do
    [[ "$(sinfo --noheader --partition main --format %T 2>/dev/null)" == idle ]] && break
    sleep 1
done || true
[[ "$(sinfo --noheader --partition main --format %T)" == idle ]] || { cat "$home"/*.log; exit 1; }
"$@"
