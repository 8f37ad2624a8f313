"""Fails if the exported API has a break that the changelog does not list, or mentions a type that is not exported.

A break is listed if the section "Unreleased" of CHANGELOG.md names it in code, under "Upgrading": `Type.member` for a
member, `new Type` for a constructor, and `Type` for a type that is removed or whose declaration changes.

The last release is the commit that last changed .ci/RELEASED: unlike a hash, that name survives a rebase. This builds
it and the working tree, and has japicmp compare their exported packages. JAVA_HOME must name a JDK that builds both.
"""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / ".build" / "api"
MARKER = ".ci/RELEASED"
CHANGELOG = ROOT / "CHANGELOG.md"
LIBRARIES = [
    "runtime",
    "compiler",
    "tensor",
    "formats",
    "text",
    "models",
    "integrations/langchain4j",
    "integrations/spark",
]
CLASS_PATH = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:build-classpath"
# japicmp does not know that no user can implement a sealed interface.
ONLY_FOR_IMPLEMENTERS = {"METHOD_ADDED_TO_INTERFACE", "METHOD_ABSTRACT_NOW_DEFAULT"}
# Nor that a class which was final, and which no user could construct, may become the abstract root of sealed ones.
ONLY_FOR_SUBCLASSES = {"CLASS_NOW_ABSTRACT", "METHOD_NOW_ABSTRACT", "METHOD_ABSTRACT_ADDED_TO_CLASS"}
SHORT_LIVED = "-XX:TieredStopAtLevel=1"


def run(*command: str | Path, folder: Path = ROOT) -> bytes:
    environment = {**os.environ, "MAVEN_OPTS": f"{SHORT_LIVED} {os.environ.get('MAVEN_OPTS', '')}"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True)
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed in {folder}:\n{(done.stdout + done.stderr).decode(errors='replace')}")
    return done.stdout


def jdk(tool: str) -> Path:
    return Path(os.environ.get("JAVA_HOME") or sys.exit("Set JAVA_HOME to a JDK 25 or later.")) / "bin" / tool


def is_shallow() -> bool:
    return run("git", "rev-parse", "--is-shallow-repository").strip() == b"true"


def last_release() -> str:
    if is_shallow():
        # If this fails, the history that there is may still be enough.
        subprocess.run(["git", "fetch", "-q", "--unshallow"], cwd=ROOT, stdin=subprocess.DEVNULL)
    found = run("git", "log", "-1", "--format=%H %P", "--", MARKER).decode().split()
    if not found:
        sys.exit(f"No commit has {MARKER}, so there is no release to compare the API with.")
    # A shallow clone's oldest commit has no parents, and so seems to add every file.
    if len(found) == 1 and is_shallow():
        sys.exit(
            f"This clone is too shallow to tell which commit last changed {MARKER}, and the API is compared with that "
            "commit's. Run: git fetch --unshallow"
        )
    return found[0]


def exported_packages(library: Path) -> list[str]:
    """A library with no module declaration exports the package of its name."""
    declaration = library / "src/main/java/module-info.java"
    if not declaration.exists():
        return [f"dev.isomer.{library.name}"]
    return re.findall(r"^\s*exports ([\w.]+);", declaration.read_text(), re.MULTILINE)


def build(tree: Path, jar: Path) -> str:
    """Compiles a tree's libraries, puts their exported packages in a jar, and returns their class path."""
    libraries = [library for library in LIBRARIES if (tree / library).is_dir()]
    goals = ["compile", CLASS_PATH, "-Dmdep.outputFile=target/api.classpath", "-Dmaven.test.skip=true"]
    run("mvn", "-B", "-q", "-pl", ",".join(libraries), *goals, folder=tree)
    class_path: list[str] = []
    with zipfile.ZipFile(jar, "w") as out:
        for library in libraries:
            classes = tree / library / "target/classes"
            class_path += (classes.parent / "api.classpath").read_text().split(os.pathsep)
            for package in exported_packages(tree / library):
                for file in sorted((classes / package.replace(".", "/")).glob("*.class")):
                    out.write(file, file.relative_to(classes))
    return os.pathsep.join(entry for entry in dict.fromkeys(class_path) if entry)


def compare(old: Path, old_class_path: str, new: Path, new_class_path: str) -> ElementTree.Element:
    tool, report = WORK / "japicmp.classpath", WORK / "report.xml"
    run("mvn", "-B", "-q", "-f", ROOT / ".ci/japicmp/pom.xml", CLASS_PATH, f"-Dmdep.outputFile={tool}")
    run(
        *(jdk("java"), SHORT_LIVED, "-cp", tool.read_text(), "japicmp.JApiCmp", "-a", "protected", "-x", report),
        *("--old", old, "--old-classpath", old_class_path, "--new", new, "--new-classpath", new_class_path),
    )
    return ElementTree.parse(report).getroot()


def listed(changelog: str) -> set[str]:
    """Returns the names that the upgrade steps since the last release mention, without their arguments."""
    unreleased = changelog.partition("\n## Unreleased\n")[2].partition("\n## ")[0]
    steps = unreleased.partition("\n### Upgrading\n")[2].partition("\n### ")[0]
    return {code.partition("(")[0] for code in re.findall(r"`([^`]+)`", steps)}


def spelling(owner: ElementTree.Element, part: ElementTree.Element) -> str:
    """Returns what the changelog calls a type or one of its members."""
    simple = owner.attrib["fullyQualifiedName"].rpartition(".")[2].replace("$", ".")
    if owner.get("changeStatus") == "REMOVED" or part.tag not in ("method", "field", "constructor"):
        return simple
    return f"new {simple}" if part.tag == "constructor" else f"{simple}.{part.attrib['name']}"


def was_closed(owner: ElementTree.Element) -> bool:
    """Returns whether users of the last release could neither extend nor construct a class."""
    public = "constructors/constructor/modifiers/modifier[@oldValue='PUBLIC']"
    return owner.find("modifiers/modifier[@oldValue='FINAL']") is not None and owner.find(public) is None


def breaks(report: ElementTree.Element, old: Path) -> Iterator[tuple[str, str]]:
    """Yields the spelling of what each break touches, and what it is."""
    with zipfile.ZipFile(old) as jar:
        sealed = {type_name(name) for name in jar.namelist() if b"PermittedSubclasses" in jar.read(name)}
    for owner in report.iterfind("classes/class"):
        name = owner.attrib["fullyQualifiedName"]
        harmless = (ONLY_FOR_IMPLEMENTERS if name in sealed else set()) | (
            ONLY_FOR_SUBCLASSES if was_closed(owner) else set()
        )
        for part in owner.iter():
            for change in part.iterfind("compatibilityChanges/compatibilityChange"):
                kind = change.attrib["type"]
                broken = [way for way in ("binary", "source") if change.attrib[way + "Compatible"] == "false"]
                if broken and kind not in harmless:
                    yield spelling(owner, part), f"{name}: {kind} breaks {' and '.join(broken)} compatibility"


def leaks(report: ElementTree.Element, new: Path) -> Iterator[str]:
    """Yields each signature that mentions a type of Isomer's that a user cannot name."""
    kept = [owner for owner in report.iterfind("classes/class") if owner.get("changeStatus") != "REMOVED"]
    exported = {owner.attrib["fullyQualifiedName"] for owner in kept}
    for line in run(jdk("javap"), "-protected", "-cp", new, *sorted(exported)).decode().splitlines():
        for name in sorted(set(re.findall(r"dev\.isomer\.[\w.$]*[\w$]", line)) - exported):
            yield f"{name} is not exported, but appears in: {line.strip()}"


def type_name(class_file: str) -> str:
    return class_file.removesuffix(".class").replace("/", ".")


def main() -> int:
    commit = last_release()
    shutil.rmtree(WORK, ignore_errors=True)
    released, old, new = WORK / "released", WORK / "released.jar", WORK / "current.jar"
    released.mkdir(parents=True)
    run("git", "archive", "-o", WORK / "released.tar", commit)
    run("tar", "-xf", WORK / "released.tar", folder=released)
    old_class_path, new_class_path = build(released, old), build(ROOT, new)
    # Both see today's frameworks first, since what a framework changes in a superclass is no break of ours.
    jars = [entry for entry in new_class_path.split(os.pathsep) if entry.endswith(".jar")]
    report = compare(old, os.pathsep.join([*jars, old_class_path]), new, new_class_path)
    shutil.rmtree(released)
    known = listed(CHANGELOG.read_text("utf-8"))
    faults = [
        f"{what}, and {CHANGELOG.name} has no upgrade step that names `{name}`"
        for name, what in breaks(report, old)
        if name not in known
    ]
    faults += leaks(report, new)
    types = len(report.findall("classes/class"))
    print(*faults, f"Compared {types} types with the release {commit[:12]}. Faults: {len(faults)}.", sep="\n")
    return 0 if types and not faults else 1


if __name__ == "__main__":
    sys.exit(main())
