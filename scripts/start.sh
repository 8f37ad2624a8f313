# shellcheck shell=dash disable=SC2154  # the launcher sets scripts to this file's folder
# Starts the JVM and makes its start-up cache, for ./isomer and for the archive's bin/isomer.
# The archive ships this file, so keep to POSIX sh and `local`.

main_class=dev.isomer.cli.Main

# make_start_cache LIB CACHE: makes the JDK's AOT cache for the jars in LIB. The file appears whole or not at all.
make_start_cache() (
    cache=$2
    partial=$2.$$
    trap 'rm -rf "$partial" "$partial.conf" "$partial.files"' EXIT
    # They may name an agent or a debugger's port, which is meant for the user's command.
    unset JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS _JAVA_OPTIONS
    # Adapters are machine code for this CPU, which Java 25 would run on any other that shares the home folder or the image.
    # With the training's profiles, the JVM would spend its first moments compiling methods that the command hardly calls.
    set -- "$JAVA_HOME/bin/java" "@$scripts/jvm.options" -XX:+UnlockDiagnosticVMOptions -XX:-AOTAdapterCaching \
        -XX:-AOTRecordTraining "-XX:AOTConfiguration=$partial.conf" -cp "$1/*"
    "$@" -XX:AOTMode=record dev.isomer.cli.Training "$partial.files" &&
        "$@" -XX:AOTMode=create "-XX:AOTCache=$partial" &&
        [ -s "$partial" ] &&
        sync "$partial" &&
        mv -f "$partial" "$cache"
)

# In the C locale, Java on Linux reads arguments and file names as ASCII.
use_utf8() {
    [ -d /proc/sys/kernel ] || return 0
    case ${LC_ALL:-${LC_CTYPE:-${LANG:-C}}} in
    C | POSIX) export LC_ALL=C.UTF-8 ;;
    # So it does in a locale that is named but not installed, as often in a container.
    *) [ "$(locale charmap 2>/dev/null)" != ANSI_X3.4-1968 ] || export LC_ALL=C.UTF-8 ;;
    esac
}

# quick_flags OPTIONS: sets flags to what quick.options cannot hold, given the user's own JVM options.
quick_flags() {
    local sysfs=/sys/kernel/mm/transparent_hugepage pages='' size=''
    # The heap is small. The JVM refuses to start with two collectors, and a file of options may name one.
    case " $1" in
    *-XX:+Use*GC* | *" @"* | *-XX:Flags=* | *-XX:VMOptionsFile=*) ;;
    *) flags=-XX:+UseSerialGC ;;
    esac
    # All of the young generation becomes resident, and the JVM would size it by the machine. With a heap of the user's it might warn.
    case $1 in
    *-Xm* | *NewSize=* | *NewRatio=* | *HeapSize=*) ;;
    *) flags=${flags:+$flags -XX:NewSize=32m} ;;
    esac
    # Where the system has no huge pages to give, the JVM would warn. Some ARM kernels have pages of 512 MiB, far too large.
    { read -r pages <$sysfs/enabled && read -r size <$sysfs/hpage_pmd_size; } 2>/dev/null || return 0
    case $size:$pages in
    2097152:*"[madvise]"*) flags="$flags -XX:+UseTransparentHugePages" ;;
    esac
}

# start_isomer LIB CACHE ARGUMENT...: replaces the shell with the command. The file CACHE need not exist.
# It starts the kind of JVM that ISOMER_JVM names. Isomer runs restart.sh if the command turns out to need more.
start_isomer() {
    local kind="${ISOMER_JVM:-quick}" cache="$2" restart="$scripts/restart.sh" options='' flags=''
    local own="${ISOMER_JAVA_OPTS:-} ${JDK_JAVA_OPTIONS:-} ${JAVA_TOOL_OPTIONS:-} ${_JAVA_OPTIONS:-}"
    export ISOMER_LIB="$1" ISOMER_CACHE="$2"
    shift 2
    # A Windows process, as under Git Bash, cannot replace itself.
    [ ! -f "$JAVA_HOME/bin/java.exe" ] || kind=${ISOMER_JVM:-full} restart=
    case $kind in
    quick) options=@$scripts/quick.options && quick_flags "$own" ;;
    full) ;;
    # The JVM refuses the start-up cache with this module.
    vectors) flags=--add-modules=jdk.incubator.vector cache= ;;
    *) echo "ISOMER_JVM must be quick, full or vectors, but is $kind." >&2 && exit 2 ;;
    esac
    [ -f "$cache" ] || cache=
    # The JVM refuses to start with both this cache and one of the user's choosing.
    case $own in
    *-Xshare* | *-XX:Shared* | *-XX:AOT* | *-XX:ArchiveClassesAtExit* | *-XX:DumpLoadedClassList*) cache= ;;
    esac
    use_utf8
    set -f
    # shellcheck disable=SC2086  # split into words, with globbing off
    exec "$JAVA_HOME/bin/java" "@$scripts/jvm.options" ${options:+"$options"} $flags ${cache:+"-XX:AOTCache=$cache"} \
        ${ISOMER_JAVA_OPTS:-} ${restart:+"-Disomer.jvm=$kind"} ${restart:+"-Disomer.restart=$restart"} \
        -cp "$ISOMER_LIB/*" "$main_class" ${1+"$@"}
}
