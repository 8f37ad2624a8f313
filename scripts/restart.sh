# shellcheck shell=dash
# restart.sh KIND ARGUMENT...: what Isomer replaces its process with, when a command needs another kind of JVM.
scripts=${0%/*}
# shellcheck source=scripts/start.sh
. "$scripts/start.sh"
ISOMER_JVM=$1
shift
start_isomer "$ISOMER_LIB" "$ISOMER_CACHE" ${1+"$@"}
