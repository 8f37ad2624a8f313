# shellcheck shell=dash disable=SC2154  # the launcher sets scripts
# The archive's start-up cache. It suits only one Java and one place of the jars, so each user's machine makes its own,
# in ~/.cache/isomer/start:
#
#   KEY/start.aot       the cache; KEY is a checksum of all that it depends on, so it can never be stale
#   KEY/training.log    what making it printed
#
# Whoever creates the folder KEY makes the cache. That only saves work: the file is renamed into place when whole.

# Sets cache to the file for the jars in $1, or fails if there is none yet. The command is never kept waiting.
find_user_cache() {
    local base="${XDG_CACHE_HOME:-}" key folder
    [ "${ISOMER_START_CACHE:-}" != off ] || return 1
    case $base in
    /*) ;;
    # Under sudo, HOME may be another user's.
    *) [ -O "${HOME:-}" ] && base=$HOME/.cache || return 1 ;;
    esac
    key=$({ echo "$JAVA_HOME $1" && cat "$JAVA_HOME/release" "$scripts"/* "$1"/*.jar; } 2>/dev/null | cksum) || return 1
    folder=$base/isomer/start/${key%%[!0-9]*}-${key##*[!0-9]}
    cache=$folder/start.aot
    if [ -f "$cache" ]; then
        # The JVM runs what is in the file.
        [ -O "$cache" ]
        return
    fi
    # It keeps none of the command's files open: whoever reads the command's output would wait for it too.
    (
        exec </dev/null >/dev/null 2>&1 3>&- 4>&- 5>&- 6>&- 7>&- 8>&- 9>&-
        umask 077
        mkdir -p "${folder%/*}" && [ -w "${folder%/*}" ] || exit
        make_user_cache "$1" "$folder" &
    )
    return 1
}

make_user_cache() {
    local old
    cd "${2%/*}" || return
    # $$ is the command's process, which is to have the cores to itself.
    while kill -0 $$; do
        sleep 1 || return
    done
    # An attempt that failed or was killed is repeated after an hour.
    [ -f "$2/start.aot" ] || [ -z "$(find "$2" -prune -mmin +60)" ] || rm -rf "$2"
    mkdir "$2" && cd "$2" || return
    # shellcheck disable=SC2016  # the inner shell's parent is this subshell
    sh -c 'renice -n 19 -p $PPID'
    make_start_cache "$1" "$2/start.aot" >training.log 2>&1

    # Those of a few other versions stay. A JVM that has mapped a file is not disturbed by its removal.
    cd "${2%/*}" || return
    # shellcheck disable=SC2012  # the names are checksums
    ls -dt [0-9]*-[0-9]* | tail -n +5 | while read -r old; do
        rm -rf "./$old"
    done
}
