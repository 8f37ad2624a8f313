# shellcheck shell=bash disable=SC2154  # the launcher sets root, build and scripts
# The launcher's slow path. It leaves these in .build/:
#
#   jars/KEY/lib/         the jars, out of reach of Maven; KEY is a checksum of them, the JDK and the JVM's options
#   jars/KEY/start.aot    their start-up cache, which therefore can never be stale
#   current               KEY and the JDK, a line each, dated when the build began
#
# A folder of jars never changes, so a build does not disturb commands that are running.

# Locks file descriptor 9. The kernel releases the lock however its holder ends.
lock() {
    if command -v flock >/dev/null; then
        flock 9
    else
        perl -MFcntl=:flock -e 'flock(STDOUT, LOCK_EX) or die "Cannot lock the build folder: $!\n"' >&9
    fi
}

package() {
    local packaged=$root/cli/target/lib key jars old
    echo "Building Isomer with JDK $jdk_version..."
    # Dated before Maven reads anything, so that a file saved during the build counts as newer.
    touch "$build/began"
    rm -rf "$packaged"
    maven -q -Dmaven.test.skip=true -pl cli -am package || die "The build failed."

    key=$(cat "$JAVA_HOME/release" "$scripts"/{start.sh,jvm.options} "$packaged"/*.jar | cksum | tr -s ' \t' -)
    jars=$build/jars/$key
    mkdir -p "$jars"
    if [[ ! -d $jars/lib ]]; then
        rm -rf "$jars/partial"
        cp -R "$packaged" "$jars/partial"
        mv "$jars/partial" "$jars/lib"
    fi
    if [[ ! -f $jars/start.aot ]]; then
        make_start_cache "$jars/lib" "$jars/start.aot" >"$jars/training.log" 2>&1 ||
            echo "Isomer will start more slowly: its start-up cache could not be made. See $jars/training.log."
    fi

    printf '%s\n' "$key" "$jdk_version" >"$build/next"
    touch -r "$build/began" "$build/next"
    mv -f "$build/next" "$build/current"

    # A few earlier builds stay, for commands that are still running from them.
    touch "$jars"
    # shellcheck disable=SC2012  # the names are checksums
    ls -t "$build/jars" | tail -n +6 | while read -r old; do
        rm -rf "${build:?}/jars/$old"
    done
}

# Builds unless another launcher has meanwhile. Standard input and output are left for the command.
build_once() (
    exec </dev/null >&2
    require_maven
    mkdir -p "$build" || die "Isomer has to be built, and cannot write to $build."
    exec 9>"$build/lock"
    lock
    cd "$root" || exit
    is_built || package
)
