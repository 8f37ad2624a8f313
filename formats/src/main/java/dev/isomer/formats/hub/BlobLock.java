package dev.isomer.formats.hub;

import java.io.IOException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Lets one thread of one process at a time download a blob. The system releases it if the process dies. */
final class BlobLock implements AutoCloseable {
    /** Closing any channel on a file drops the process's POSIX lock on it, so only the holder may open one. */
    private static final Set<Path> OPEN = ConcurrentHashMap.newKeySet();

    private final Path file;
    private final @Nullable FileChannel channel;
    private boolean exclusive;

    private BlobLock(Path file, @Nullable FileChannel channel) {
        this.file = file;
        this.channel = channel;
        this.exclusive = channel != null;
    }

    /** Takes the lock called {@code name}, and calls {@code whileWaiting} now and then until it has it. */
    static BlobLock acquire(Path folder, String name, Runnable whileWaiting) throws IOException {
        Path file = Files.createDirectories(folder).toRealPath().resolve(name);
        while (!OPEN.add(file)) {
            pause(whileWaiting);
        }
        BlobLock lock;
        try {
            lock = new BlobLock(file, open(file));
        } catch (IOException | RuntimeException e) {
            OPEN.remove(file);
            throw e;
        }
        try {
            while (!lock.tryLock()) {
                pause(whileWaiting);
            }
            return lock;
        } catch (IOException | RuntimeException | Error e) {
            lock.close();
            throw e;
        }
    }

    /** Returns null for another user's file that this one may not write. */
    private static @Nullable FileChannel open(Path file) throws IOException {
        try {
            Files.createFile(file);
            // As huggingface_hub does, whatever the umask, so that a group's users can share a cache.
            Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-rw-r--"));
        } catch (FileSystemException | UnsupportedOperationException e) {
            // It is there already, or the file system has no such modes. Any other fault shows in opening it.
            if (Files.exists(file) && !Files.isWritable(file)) {
                return null;
            }
        }
        return FileChannel.open(file, StandardOpenOption.CREATE, StandardOpenOption.WRITE);
    }

    private boolean tryLock() throws IOException {
        try {
            return channel == null || channel.tryLock() != null;
        } catch (OverlappingFileLockException e) {
            // A copy of this class in another class loader holds it.
            return false;
        } catch (ClosedChannelException e) {
            throw e;
        } catch (IOException e) {
            exclusive = false;
            return true;
        }
    }

    private static void pause(Runnable whileWaiting) {
        whileWaiting.run();
        try {
            Thread.sleep(100);
        } catch (InterruptedException e) {
            throw HubResponse.cancelled(e);
        }
    }

    /** Returns false if other processes are not kept out, as on a network file system without locks. */
    boolean isExclusive() {
        return exclusive;
    }

    @Override
    public void close() throws IOException {
        try {
            if (channel != null) {
                channel.close();
            }
        } finally {
            OPEN.remove(file);
        }
    }
}
