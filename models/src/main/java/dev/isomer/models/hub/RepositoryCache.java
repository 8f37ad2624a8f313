package dev.isomer.models.hub;

import dev.isomer.compiler.text.FileErrors;
import dev.isomer.compiler.text.TextFile;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One repository's folder in huggingface_hub's cache. Whatever has a final name there got it by an atomic rename, so
 * readers need no lock. Callers have checked every name that they pass.
 *
 * <pre>
 * models--OWNER--REPO/blobs/HASH              a file's content
 *                     snapshots/COMMIT/PATH   a relative link to its blob, or the file itself
 *                     .no_exist/COMMIT/PATH   an empty file: the commit has no such path
 *                     .listings/COMMIT        the paths of all its files, one a line; only Isomer writes this
 *                     refs/REVISION           a commit
 * </pre>
 */
final class RepositoryCache {
    private final Path folder;
    private final Path locks;
    private final boolean links;

    RepositoryCache(HubSettings settings, String repository) {
        String name = "models--" + repository.replace("/", "--");
        Path root = settings.cache();
        this.folder = root.resolve(name);
        this.locks = root.resolve(".locks").resolve(name);
        this.links = settings.links();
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
        Path temporary = temporary();
        try {
            // huggingface_hub takes a ref with no snapshot for a corrupt cache.
            Files.createDirectories(snapshot(commit));
            Files.createDirectories(blobs());
            Files.writeString(temporary, commit);
            rename(temporary, ref(revision));
        } catch (IOException e) {
            throw FileErrors.writing(folder, e);
        }
    }

    /** Returns the name of some file at the top of the commit's snapshot, or null if there is none. */
    @Nullable
    String anyFile(String commit) {
        String[] names = snapshot(commit).toFile().list();
        for (String name : names == null ? List.<String>of() : List.of(names)) {
            if (!name.startsWith(".") && Files.isRegularFile(snapshot(commit).resolve(name))) {
                return name;
            }
        }
        return null;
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

    /** Returns the paths of all the commit's files, or null if the hub has not yet been asked for them. */
    @Nullable
    List<String> listing(String commit) {
        Path file = listingFile(commit);
        return Files.isRegularFile(file) ? TextFile.read(file).lines().toList() : null;
    }

    void recordListing(String commit, List<String> paths) {
        Path temporary = temporary();
        try {
            Files.createDirectories(blobs());
            Files.write(temporary, paths);
            rename(temporary, listingFile(commit));
        } catch (IOException e) {
            // As with an absence, the price is asking again.
            System.getLogger(RepositoryCache.class.getName())
                    .log(System.Logger.Level.DEBUG, "Cannot write " + listingFile(commit), e);
        }
    }

    private Path listingFile(String commit) {
        return folder.resolve(".listings").resolve(commit);
    }

    boolean isAbsent(String commit, String path) {
        return Files.isRegularFile(absence(commit, path));
    }

    void recordAbsence(String commit, String path) {
        Path marker = absence(commit, path);
        try {
            Files.createDirectories(parent(marker));
            Files.write(marker, new byte[0]);
        } catch (IOException e) {
            // A read-only cache still serves its models, at the price of asking the hub again next time.
            System.getLogger(RepositoryCache.class.getName())
                    .log(System.Logger.Level.DEBUG, "Cannot write " + marker, e);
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
