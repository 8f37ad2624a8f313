package dev.isomer.tensor.saved;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.ref.WeakReference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.util.Collections;
import java.util.Map;
import java.util.Objects;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Finds that a mapped file has been overwritten in place, as {@code cp} does. Its mapping then shows the new bytes. The header's
 * checksums cover all the rest, so another saved file shows there, whatever its name and time. Any other edit shows in the time.
 * Thread-safe.
 */
final class FileWatch {
    /** A writer has no context to ask. The block that owns a mapping keeps its watch alive. */
    private static final Map<MemorySegment.Scope, WeakReference<FileWatch>> BY_MAPPING =
            Collections.synchronizedMap(new WeakHashMap<>());

    private record Stamp(@Nullable Object key, FileTime modified, long size) {}

    private final Path path;
    private final Runnable checkHeader;
    private final Runnable checkData;
    private volatile @Nullable Stamp checked;

    private FileWatch(Path path, Runnable checkHeader, Runnable checkData) {
        this.path = path;
        this.checkHeader = checkHeader;
        this.checkData = checkData;
        this.checked = stamp();
    }

    /** Starts to watch a mapping, before its bytes are first checked. Both checks throw {@link IsomerException} if they fail. */
    static FileWatch start(Path path, MemorySegment mapping, Runnable checkHeader, Runnable checkData) {
        FileWatch watch = new FileWatch(path, checkHeader, checkData);
        BY_MAPPING.put(mapping.scope(), new WeakReference<>(watch));
        return watch;
    }

    /** Throws if {@code memory} lies in a saved file that has been overwritten. Call it after reading the memory. */
    static void requireUnchanged(MemorySegment memory) {
        WeakReference<FileWatch> found = memory.isMapped() ? BY_MAPPING.get(memory.scope()) : null;
        FileWatch watch = found == null ? null : found.get();
        if (watch != null) {
            watch.requireUnchanged();
        }
    }

    /** Throws if the file has been overwritten. One that has only been touched is checked once more, and passes. */
    void requireUnchanged() {
        Stamp before = checked;
        Stamp now = stamp();
        try {
            checkHeader.run();
            if (before != null && now != null && Objects.equals(before.key(), now.key()) && !before.equals(now)) {
                checkData.run();
                checked = now;
            }
        } catch (IsomerException mismatch) {
            if (mismatch.reason() == Reason.CLOSED) {
                throw mismatch;
            }
            throw new IsomerException(
                    Reason.IO,
                    path + " has been overwritten since it was loaded. Load it again. To replace a file that is in use,"
                            + " rename the new one over it.",
                    mismatch);
        }
    }

    private @Nullable Stamp stamp() {
        try {
            BasicFileAttributes file = Files.readAttributes(path, BasicFileAttributes.class);
            return new Stamp(file.fileKey(), file.lastModifiedTime(), file.size());
        } catch (IOException removed) {
            return null;
        }
    }
}
