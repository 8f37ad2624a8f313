package dev.isomer.formats.hub;

import dev.isomer.formats.file.RelativeName;
import dev.isomer.formats.file.TextFile;
import dev.isomer.formats.json.Json;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.file.FileErrors;
import dev.isomer.runtime.json.JsonObject;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One repository's folder in huggingface_hub's cache. Whatever has a final name there got it by an atomic rename, so
 * readers need no lock. Callers have checked every name that they pass.
 *
 * <pre>
 * models--OWNER--REPO/blobs/HASH              a file's content
 *                     snapshots/COMMIT/PATH   a relative link to its blob, or the file itself
 *                     refs/REVISION           a commit
 *                     .no_exist/COMMIT/PATH   the commit has no such path; empty unless Isomer wrote it
 *                     trees/COMMIT.json       all of its files, as huggingface_hub lists them
 * </pre>
 *
 * Only Isomer writes the rest:
 *
 * <pre>
 *                     .listings/COMMIT        the paths of all its files, one a line
 *                     .headers/COMMIT/PATH    the start of a GGUF file, for its tokenizer
 *                     .originals/COMMIT/      a cache of what the commit has read from another repository
 * </pre>
 */
final class RepositoryCache {
    /** How the names of Isomer's lock files end. They are never deleted. */
    static final String LOCK = ".isomer.lock";

    private static final byte[] CERTAIN = "absent\n".getBytes(StandardCharsets.US_ASCII);

    private final Path folder;
    private final Path locks;
    private final boolean links;

    private RepositoryCache(Path root, String repository, boolean links) {
        String name = "models--" + repository.replace("/", "--");
        this.folder = root.resolve(name);
        this.locks = root.resolve(".locks").resolve(name);
        this.links = links;
    }

    static RepositoryCache of(HubSettings settings, String repository) {
        return new RepositoryCache(settings.cache(), repository, settings.links());
    }

    /** Returns where {@code commit} keeps what it reads from the repository that it was exported from. */
    RepositoryCache ofOriginal(String commit, String repository) {
        return new RepositoryCache(folder.resolve(".originals").resolve(commit), repository, false);
    }

    /** Records an original's commit, or with null, that the hub has no such repository. */
    void bind(@Nullable String commit) {
        if (commit == null) {
            tryWrite(folder.resolve(".missing"), CERTAIN);
        } else {
            tryWrite(ref(Revision.MAIN.name()), commit.getBytes(StandardCharsets.US_ASCII));
        }
    }

    boolean isMissing() {
        return Files.exists(folder.resolve(".missing"));
    }

    Path folder() {
        return folder;
    }

    Path locks() {
        return locks;
    }

    Path blobs() {
        return folder.resolve("blobs");
    }

    Path snapshot(String commit) {
        return folder.resolve("snapshots").resolve(commit);
    }

    Path ref(String revision) {
        return folder.resolve("refs").resolve(revision);
    }

    /** Returns the commit last recorded for {@code revision}. A damaged record counts as none, and is rewritten. */
    @Nullable
    String commit(String revision) {
        Path ref = ref(revision);
        try {
            if (!Files.isRegularFile(ref) || Files.size(ref) > 100) {
                return null;
            }
            String commit = new String(Files.readAllBytes(ref), StandardCharsets.ISO_8859_1).strip();
            return RemoteFile.isHex(commit, 40) ? commit : null;
        } catch (IOException e) {
            throw FileErrors.reading(ref, e);
        }
    }

    void recordCommit(String revision, String commit) {
        try {
            // huggingface_hub takes a ref with no snapshot for a corrupt cache.
            Files.createDirectories(snapshot(commit));
            // Windows refuses to replace a file that another process is reading.
            if (!commit.equals(commit(revision))) {
                write(ref(revision), commit.getBytes(StandardCharsets.US_ASCII));
            }
        } catch (IOException e) {
            throw FileErrors.writing(folder, e);
        }
    }

    @Nullable
    Path file(String commit, String path) {
        return ifPresent(snapshot(commit).resolve(path));
    }

    private static @Nullable Path ifPresent(Path file) {
        return Files.isRegularFile(file) ? file : null;
    }

    /** Puts a copy of {@code source} in the snapshot and returns it, or in a read-only cache returns the source. */
    Path copy(String commit, String path, Path source) {
        Path file = snapshot(commit).resolve(path);
        try {
            Files.createDirectories(blobs());
            publish(source, source, file);
            return file;
        } catch (IOException e) {
            unwritten(file, e);
            return source;
        }
    }

    /** Returns the paths of the files that the commit's snapshot holds. */
    List<String> files(String commit) {
        Path snapshot = snapshot(commit);
        if (!Files.isDirectory(snapshot)) {
            return List.of();
        }
        try (Stream<Path> files = Files.walk(snapshot)) {
            return files.filter(Files::isRegularFile)
                    .map(file -> snapshot.relativize(file).toString().replace(File.separatorChar, '/'))
                    .toList();
        } catch (IOException e) {
            throw FileErrors.reading(snapshot, e);
        } catch (UncheckedIOException e) {
            throw FileErrors.reading(snapshot, Objects.requireNonNull(e.getCause()));
        }
    }

    /** Returns the paths of all the commit's files, or null if no program has recorded them. */
    @Nullable
    Set<String> listing(String commit) {
        Path file = listingFile(commit);
        if (file.toFile().length() > 0) {
            return Set.copyOf(TextFile.read(file).lines().toList());
        }
        Path tree = folder.resolve("trees").resolve(commit + ".json");
        try {
            JsonObject json = Files.isRegularFile(tree) ? Json.readObject(tree) : null;
            return json == null || json.integer("format_version") != 1
                    ? null
                    : json.object("files").keys().stream()
                            .filter(RelativeName::staysInside)
                            .collect(Collectors.toSet());
        } catch (IsomerException e) {
            // Python writes it for its own user alone, and it too asks the hub again if it cannot read it.
            return null;
        }
    }

    void recordListing(String commit, List<String> paths) {
        tryWrite(listingFile(commit), String.join("\n", paths).getBytes(StandardCharsets.UTF_8));
    }

    private Path listingFile(String commit) {
        return folder.resolve(".listings").resolve(commit);
    }

    @Nullable
    Path header(String commit, String path) {
        return ifPresent(headerFile(commit, path));
    }

    Path recordHeader(String commit, String path, byte[] bytes) {
        Path file = headerFile(commit, path);
        try {
            write(file, bytes);
            return file;
        } catch (IOException e) {
            throw FileErrors.writing(file, e);
        }
    }

    private Path headerFile(String commit, String path) {
        return folder.resolve(".headers").resolve(commit).resolve(path);
    }

    /** Returns whether {@link #recordAbsence} has marked the file. */
    boolean isAbsent(String commit, String path) {
        Path marker = absence(commit, path);
        return Files.isRegularFile(marker) && marker.toFile().length() > 0;
    }

    /**
     * Returns whether the file has an empty marker that can be taken for huggingface_hub's, which writes one only on the
     * hub's own word. Isomer 0.1.0 wrote the same after any 404, so none counts where Isomer has downloaded a file.
     */
    boolean isMarkedByPython(String commit, String path) {
        if (!Files.isRegularFile(absence(commit, path))) {
            return false;
        }
        String[] names = locks.toFile().list();
        return names == null || Arrays.stream(names).noneMatch(name -> name.endsWith(LOCK));
    }

    void recordAbsence(String commit, String path) {
        tryWrite(absence(commit, path), CERTAIN);
    }

    /** Removes a false marker, which would hide the file from Python too. */
    void eraseAbsence(String commit, String path) {
        try {
            Files.deleteIfExists(absence(commit, path));
        } catch (IOException e) {
            unwritten(absence(commit, path), e);
        }
    }

    /** A read-only cache still serves its models, at the price of asking the hub again next time. */
    private void tryWrite(Path file, byte[] content) {
        try {
            write(file, content);
        } catch (IOException e) {
            unwritten(file, e);
        }
    }

    private static void unwritten(Path file, IOException cause) {
        System.getLogger(RepositoryCache.class.getName()).log(System.Logger.Level.DEBUG, "Cannot write " + file, cause);
    }

    private void write(Path file, byte[] content) throws IOException {
        Files.createDirectories(blobs());
        Path temporary = temporary();
        try {
            // A list that a power cut had shortened would make files absent.
            Files.write(temporary, content, StandardOpenOption.CREATE_NEW, StandardOpenOption.DSYNC);
            rename(temporary, file);
        } finally {
            Files.deleteIfExists(temporary);
        }
    }

    private Path absence(String commit, String path) {
        return folder.resolve(".no_exist").resolve(commit).resolve(path);
    }

    /** Makes the checked content in {@code source}, which is the blob itself or a download, appear as {@code file}. */
    void publish(Path source, Path blob, Path file) throws IOException {
        Path temporary = temporary();
        try {
            if (links && tryLink(temporary, parent(file).relativize(blob))) {
                rename(source, blob);
                rename(temporary, file);
            } else if (source.equals(blob)) {
                // Another snapshot may link to the blob, so it stays.
                Files.copy(blob, temporary);
                try (FileChannel channel = FileChannel.open(temporary, StandardOpenOption.WRITE)) {
                    channel.force(false);
                }
                rename(temporary, file);
            } else {
                rename(source, file);
            }
        } finally {
            Files.deleteIfExists(temporary);
        }
    }

    private static boolean tryLink(Path link, Path target) {
        try {
            Files.createSymbolicLink(link, target);
            return true;
        } catch (IOException | UnsupportedOperationException e) {
            return false;
        }
    }

    Path temporary() {
        return blobs().resolve(UUID.randomUUID() + ".incomplete");
    }

    private static Path parent(Path inCache) {
        return Objects.requireNonNull(inCache.getParent());
    }

    private static void rename(Path from, Path to) throws IOException {
        if (!from.equals(to)) {
            Files.createDirectories(parent(to));
            Files.move(from, to, StandardCopyOption.ATOMIC_MOVE);
        }
    }
}
