package dev.isomer.tensor.records;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.file.FileErrors;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.AclEntry;
import java.nio.file.attribute.AclFileAttributeView;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;

/** Writes a file that appears whole or not at all, with the permissions of the one that it replaces. */
public final class WholeFile {
    /** As many as Linux follows. */
    private static final int MOST_LINKS = 40;

    private WholeFile() {}

    /** Writes text to a file. */
    @FunctionalInterface
    public interface Content {
        /** Appends the whole text to {@code out}. */
        void writeTo(Writer out) throws IOException;
    }

    /** Refuses a path that cannot be written, so that the mistake shows before the work is done. */
    public static void requireWritable(Path path) {
        if (Files.isDirectory(path)) {
            throw new IsomerException(Reason.INVALID_INPUT, "Cannot write " + path + ": it is a folder.");
        } else if (!Files.exists(path)) {
            Path folder = target(path).resolveSibling("");
            if (!Files.isDirectory(folder)) {
                throw new IsomerException(
                        Reason.INVALID_INPUT, "Cannot write " + path + ": there is no folder " + folder + ".");
            }
            requirePermission(folder, path);
        } else {
            // A rename would not ask, and a file is often made read-only to protect it.
            requirePermission(path, path);
        }
    }

    /** Refuses what {@link #requireWritable} does, and a file in a folder that may not be written to. */
    public static void requireReplaceable(Path path) {
        requireWritable(path);
        Path target = target(path);
        if (Files.isRegularFile(target)) {
            requirePermission(target.resolveSibling(""), path);
        }
    }

    private static void requirePermission(Path place, Path file) {
        if (!Files.isWritable(place)) {
            throw FileErrors.writing(file, new AccessDeniedException(place.toString()));
        }
    }

    /** Returns where a write to {@code path} lands, with every link followed. The file need not exist. */
    public static Path target(Path path) {
        try {
            Path place = path.toAbsolutePath();
            for (int links = 0; Files.isSymbolicLink(place); links++) {
                if (links == MOST_LINKS) {
                    throw new FileSystemException(path.toString(), null, "its links form a loop");
                }
                place = place.resolveSibling(Files.readSymbolicLink(place));
            }
            Path folder = place.getParent();
            return folder != null && Files.isDirectory(folder)
                    ? folder.toRealPath().resolve(place.getFileName())
                    : place;
        } catch (IOException e) {
            throw FileErrors.writing(path, e);
        }
    }

    /** Writes {@code text} in UTF-8. If that fails, an earlier file stays as it was. */
    public static void write(Path path, Content text) {
        produce(path, place -> {
            try (Writer out = Files.newBufferedWriter(place)) {
                text.writeTo(out);
            } catch (IOException e) {
                throw FileErrors.writing(path, e);
            }
        });
    }

    /** Makes {@code path} of what {@code writer} writes to the place that it is given, unless it fails. */
    public static void produce(Path path, Consumer<Path> writer) {
        requireReplaceable(path);
        try {
            Path target = target(path);
            if (Files.exists(path) && !Files.isRegularFile(target)) {
                // A rename would not reach a pipe, a device, or a file that is open but has no name any more.
                writer.accept(path);
            } else {
                replace(target, writer);
            }
        } catch (IOException e) {
            throw FileErrors.writing(path, e);
        }
    }

    private static void replace(Path path, Consumer<Path> writer) throws IOException {
        // The file is created exclusively, so its name needs no SecureRandom, which on Windows lists the network's
        // interfaces.
        Path partial = path.resolveSibling(
                ".isomer-" + Long.toHexString(ThreadLocalRandom.current().nextLong()) + ".part");
        // For Ctrl-C, which skips finally blocks.
        partial.toFile().deleteOnExit();
        try {
            PosixFileAttributeView old = Files.getFileAttributeView(path, PosixFileAttributeView.class);
            if (old == null || !Files.exists(path)) {
                Files.createFile(partial);
                copyAcl(path, partial);
                writer.accept(partial);
            } else {
                PosixFileAttributes access = old.readAttributes();
                writer.accept(Files.createFile(
                        partial, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------"))));
                grant(access, Files.getFileAttributeView(partial, PosixFileAttributeView.class));
            }
            Files.move(partial, path, StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(partial);
        }
    }

    /** Windows has access control lists in place of permissions. Some file systems keep none, and a null one reads as empty. */
    private static void copyAcl(Path from, Path to) throws IOException {
        AclFileAttributeView old = Files.getFileAttributeView(from, AclFileAttributeView.class);
        if (old != null
                && Files.exists(from)
                && Files.getFileStore(from).supportsFileAttributeView(AclFileAttributeView.class)) {
            List<AclEntry> access = old.getAcl();
            AclFileAttributeView file = Files.getFileAttributeView(to, AclFileAttributeView.class);
            if (!access.isEmpty() && !access.equals(file.getAcl())) {
                file.setAcl(access);
            }
        }
    }

    private static void grant(PosixFileAttributes old, PosixFileAttributeView file) throws IOException {
        Set<PosixFilePermission> permissions = new HashSet<>(old.permissions());
        try {
            file.setGroup(old.group());
            file.setOwner(old.owner());
        } catch (FileSystemException notAllowed) {
            // Only root gives a file away, and only a member gives it to a group. Another group gets no rights.
            if (!file.readAttributes().group().equals(old.group())) {
                permissions.removeAll(PosixFilePermissions.fromString("---rwx---"));
            }
        }
        // Some file systems, such as FAT, show fixed permissions and refuse to set any.
        if (!file.readAttributes().permissions().equals(permissions)) {
            file.setPermissions(permissions);
        }
    }
}
