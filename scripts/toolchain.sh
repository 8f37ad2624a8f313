# shellcheck shell=bash
# Finds a JDK and runs Maven on it. Sourced by ./isomer, ./check and .ci/run.
# Keep to bash 3.2, which macOS ships, and start few processes: every command typed pays for them.

ISOMER_MIN_JAVA=25

die() {
    printf '%s\n' "$@" >&2
    exit 1
}

# Exports JAVA_HOME and sets jdk_version if $1 is a JDK that is new enough. Starts no JVM.
use_jdk() {
    local key value major
    [[ -x $1/bin/java && -x $1/bin/javac && -r $1/release ]] || return 1
    while IFS='=' read -r key value || [[ -n $key ]]; do
        [[ $key == JAVA_VERSION ]] || continue
        value=${value//[\"$'\r']/}
        major=${value%%[!0-9]*}
        [[ ${major:-0} -ge $ISOMER_MIN_JAVA ]] || return 1
        # shellcheck disable=SC2034  # read by the launcher
        jdk_version=$value
        export JAVA_HOME=$1
        return 0
    done <"$1/release"
    return 1
}

use_jdk_on_path() {
    local folders folder javac target
    IFS=: read -r -a folders <<<"$PATH"
    for folder in "${folders[@]}"; do
        javac=$folder/javac
        [[ $folder == /* && -x $javac ]] || continue
        while [[ -L $javac ]]; do
            target=$(readlink "$javac")
            [[ $target == /* ]] || target=${javac%/*}/$target
            javac=$target
        done
        use_jdk "${javac%/bin/javac}" && return 0
    done
    return 1
}

find_jdk() {
    local home user=${HOME:-}
    [[ -n ${JAVA_HOME:-} ]] && use_jdk "$JAVA_HOME" && return 0
    use_jdk_on_path && return 0
    for home in /usr/lib/jvm/* /usr/lib64/jvm/* /usr/java/* \
        "${SDKMAN_DIR:-$user/.sdkman}"/candidates/java/* "$user"/.jdks/* "$user"/.jdks/*/Contents/Home \
        "$user"/.asdf/installs/java/* "$user"/.local/share/mise/installs/java/* \
        {/opt/homebrew,/usr/local}/opt/openjdk*/libexec/openjdk.jdk/Contents/Home; do
        use_jdk "$home" && return 0
    done
    [[ -x /usr/libexec/java_home ]] && use_jdk "$(/usr/libexec/java_home -v "$ISOMER_MIN_JAVA+" 2>/dev/null)"
}

require_jdk() {
    find_jdk || die \
        "Isomer needs a JDK $ISOMER_MIN_JAVA or later, and found none in JAVA_HOME, on the PATH or in the usual folders." \
        "Install one in any of these ways. It need not be your default Java." \
        "  Debian 13, Ubuntu   sudo apt install openjdk-$ISOMER_MIN_JAVA-jdk-headless" \
        "  Fedora              sudo dnf install java-$ISOMER_MIN_JAVA-openjdk-devel" \
        "  macOS               brew install openjdk" \
        "  conda               conda install -c conda-forge openjdk=$ISOMER_MIN_JAVA" \
        "  anywhere            unpack one from https://adoptium.net, and set JAVA_HOME to its folder"
}

require_maven() {
    command -v mvn >/dev/null || die \
        "Isomer is built with Maven 3.8.7 or later, and mvn is not on the PATH. Install it in any of these ways." \
        "  Debian, Ubuntu   sudo apt install maven" \
        "  Fedora           sudo dnf install maven" \
        "  macOS            brew install maven" \
        "  anywhere         unpack it from https://maven.apache.org, and put its bin folder on the PATH"
}

# Runs Maven in batch mode on the JDK found. The options silence warnings about Maven's own libraries.
maven() {
    MAVEN_OPTS="--sun-misc-unsafe-memory-access=allow --enable-native-access=ALL-UNNAMED -Djansi.noreset=true ${MAVEN_OPTS:-}" \
        mvn -B "$@"
}
