package dev.isomer.cli;

import java.io.File;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.zip.CRC32;

/**
 * The start-up cache of {@code isomer.cmd}, which can neither take a checksum nor leave a process behind quietly. It names
 * a folder in {@code ISOMER_CACHE_SLOT}, and in {@code ISOMER_CACHE} the file there that it started the JVM from.
 *
 * <p>The cache is KEY.aot, where KEY is a checksum of all that it depends on. Whoever creates KEY.log makes it.
 */
public final class WindowsStartCache {
    private static final Duration RETRY = Duration.ofHours(1);
    private static final int FOLDERS_KEPT = 4;
    private static final int IDLE_PRIORITY_CLASS = 0x40;

    private final File folder;
    private final File root;
    private final String key;

    private WindowsStartCache(File folder, File root) throws IOException {
        this.folder = folder;
        this.root = root;
        CRC32 sum = new CRC32();
        sum.update((System.getProperty("java.home") + Runtime.version() + root).getBytes(StandardCharsets.UTF_8));
        sum.update(Files.readAllBytes(options().toPath()));
        for (File jar : filesIn(new File(root, "lib"))) {
            sum.update(Files.readAllBytes(jar.toPath()));
        }
        this.key = Long.toHexString(sum.getValue());
    }

    /** Returns the cache that {@code isomer.cmd} has asked for, if it has. */
    static Optional<WindowsStartCache> ofLauncher() {
        String folder = Kernel32Call.ON_WINDOWS ? System.getenv("ISOMER_CACHE_SLOT") : null;
        try {
            return folder == null
                    ? Optional.empty()
                    : Optional.of(new WindowsStartCache(new File(folder), new File(System.getenv("ISOMER_ROOT"))));
        } catch (IOException unreadableJar) {
            return Optional.empty();
        }
    }

    /** Returns whether the JVM has started from the cache of other jars, whose classes it would run without a word. */
    boolean runsFromAnother() {
        String used = System.getenv("ISOMER_CACHE");
        return used != null && !new File(used).getName().equals(key + ".aot");
    }

    /** Deletes stale caches, and starts a process that makes this one if none has. Call it as the command ends. */
    void renew() {
        for (File file : filesIn(folder)) {
            if (!file.getName().startsWith(key + ".")) {
                delete(file);
            }
        }
        if (file(".aot").exists()) {
            return;
        }
        File log = file(".log");
        if (log.lastModified() < System.currentTimeMillis() - RETRY.toMillis()) {
            delete(log);
        }
        try {
            Files.createDirectories(folder.toPath());
            if (log.createNewFile()) {
                java(WindowsStartCache.class, List.of()).start();
            }
        } catch (IOException nowhereToWrite) {
            // Every command runs without a cache too.
        }
    }

    /** Makes the cache, at the lowest priority. The file appears whole or not at all. */
    public static void main(String[] arguments) throws IOException, InterruptedException {
        var _ = Kernel32Call.forInt("SetPriorityClass", Kernel32Call.forLong("GetCurrentProcess"), IDLE_PRIORITY_CLASS);
        ofLauncher().orElseThrow().make();
    }

    private void make() throws IOException, InterruptedException {
        File work = file(".work");
        delete(work);
        Path partial = Files.createDirectory(work.toPath()).resolve("start");
        try {
            // The names are relative, since the JVM cannot open a path that the ANSI code page cannot spell.
            // Adapters are machine code for this CPU, which Java 25 would run on any other.
            // With the training's profiles, the JVM would first compile methods that the command hardly calls.
            ProcessBuilder training = java(
                    Training.class,
                    List.of(
                            "-XX:AOTCacheOutput=start",
                            "-XX:+UnlockDiagnosticVMOptions",
                            "-XX:-AOTAdapterCaching",
                            "-XX:-AOTRecordTraining"));
            training.command().add("files");
            if (training.directory(work).start().waitFor() == 0) {
                Files.move(partial, file(".aot").toPath());
            }
        } finally {
            delete(work);
        }
        filesIn(Objects.requireNonNull(folder.getParentFile())).stream()
                .sorted(Comparator.comparingLong(File::lastModified).reversed())
                .skip(FOLDERS_KEPT)
                .forEach(WindowsStartCache::delete);
    }

    /** Returns a JVM that keeps none of the command's streams open, and is not in the user's working folder. */
    private ProcessBuilder java(Class<?> main, List<String> flags) {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java.exe").toString());
        command.add("@" + options());
        command.addAll(flags);
        command.addAll(List.of("-cp", new File(root, "lib") + "\\*", main.getName()));
        ProcessBuilder builder = new ProcessBuilder(command)
                .directory(folder)
                .redirectErrorStream(true)
                .redirectOutput(Redirect.appendTo(file(".log")));
        // They may name an agent or a debugger's port, which is meant for the user's command.
        builder.environment().keySet().removeAll(List.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"));
        return builder;
    }

    private File options() {
        return new File(root, "libexec/jvm.options");
    }

    private File file(String extension) {
        return new File(folder, key + extension);
    }

    private static List<File> filesIn(File folder) {
        return List.of(Objects.requireNonNullElse(folder.listFiles(), new File[0]));
    }

    /** Deletes what it can, and follows no link. Windows keeps a file that a JVM has mapped. */
    private static void delete(File file) {
        if (!file.delete()) {
            filesIn(file).forEach(WindowsStartCache::delete);
            var _ = file.delete();
        }
    }
}
