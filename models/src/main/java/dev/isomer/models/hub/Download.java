package dev.isomer.models.hub;

import dev.isomer.compiler.text.FileErrors;
import dev.isomer.models.DownloadListener;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Brings one file into the cache. The bytes gather in a partial file, which a later attempt or process resumes, and
 * get their final name only once they are on disk and checked.
 *
 * <p>Python's {@code flock} and Java's {@code fcntl} locks do not see each other, so the partial file and its lock have
 * names of their own. Both programs may then fetch the same blob, and either rename leaves it whole.
 */
final class Download {
    private final HubClient hub;
    private final RepositoryCache cache;
    private final RemoteFile remote;
    private final DownloadListener listener;
    private boolean resumed;
    private boolean reported;

    Download(HubClient hub, RepositoryCache cache, RemoteFile remote, DownloadListener listener) {
        this.hub = hub;
        this.cache = cache;
        this.remote = remote;
        this.listener = listener;
    }

    /** Returns the file's place in its snapshot. */
    Path run() {
        Path file = cache.snapshot(remote.commit()).resolve(remote.path());
        String name = remote.blobName();
        Path blob = cache.blobs().resolve(name);
        Path shared = cache.blobs().resolve(name + ".isomer.incomplete");
        try (BlobLock lock = BlobLock.acquire(
                cache.locks(),
                name + ".isomer.lock",
                () -> report(shared.toFile().length()))) {
            if (!Files.isRegularFile(file)) {
                Files.createDirectories(cache.blobs());
                if (Files.isRegularFile(blob) && remote.difference(blob) == null) {
                    cache.publish(blob, blob, file);
                } else {
                    Path partial = lock.isExclusive() ? shared : cache.temporary();
                    complete(partial);
                    cache.publish(partial, blob, file);
                }
            }
            if (reported) {
                long size = Files.size(file);
                listener.progress(remote.path(), size, size);
            }
            return file;
        } catch (IOException e) {
            throw FileErrors.writing(file, e);
        }
    }

    private void complete(Path partial) throws IOException {
        for (int round = 0; ; round++) {
            resumed = false;
            try (FileChannel out = FileChannel.open(partial, StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
                fill(out);
                out.force(false);
            }
            String difference = remote.difference(partial);
            if (difference == null) {
                return;
            }
            Files.delete(partial);
            // The fault may lie in bytes kept from before, so a resumed download earns one fresh start.
            if (!resumed || round > 0) {
                throw hub.cannotFetch(remote.path(), "the download is corrupt and was discarded: " + difference);
            }
        }
    }

    private void fill(FileChannel out) throws IOException {
        long furthest = out.size();
        resumed = furthest > 0;
        long free = cache.blobs().toFile().getUsableSpace();
        if (free > 0 && remote.size() - furthest > free) {
            throw hub.cannotFetch(
                    remote.path(),
                    "it needs " + ((remote.size() - furthest) >> 20) + " MiB, and the disk of " + cache.folder()
                            + " has " + (free >> 20) + " MiB free. HF_HUB_CACHE moves the cache");
        }
        int failures = 0;
        while (remote.size() < 0 || out.size() < remote.size()) {
            IOException failure = attempt(out);
            if (failure == null) {
                return;
            }
            // A poor connection may break many times; only attempts that get no further count against it.
            failures = out.size() > furthest ? 1 : failures + 1;
            furthest = Math.max(furthest, out.size());
            hub.pauseOrGiveUp(failures, remote.path(), failure);
        }
    }

    /** Returns the network's failure, which is worth another attempt, or null. The disk's failures are thrown. */
    private @Nullable IOException attempt(FileChannel out) throws IOException {
        long done = out.size();
        Response response;
        try {
            response = hub.get(remote, done);
        } catch (IOException e) {
            return e;
        }
        try (response) {
            if (response.status() == 206 && response.header("Content-Range").startsWith("bytes " + done + "-")) {
                resumed = true;
            } else {
                out.truncate(0);
                done = 0;
                if (response.status() != 200) {
                    return new IOException("the server does not send the range that was asked for");
                }
            }
            out.position(done);
            // An endless body must not fill the disk: one byte too many already fails the check.
            while (remote.size() < 0 || done <= remote.size()) {
                report(done);
                List<ByteBuffer> parts;
                try {
                    parts = response.read();
                } catch (IOException e) {
                    return e;
                }
                if (parts == null) {
                    break;
                }
                for (ByteBuffer part : parts) {
                    while (part.hasRemaining()) {
                        done += out.write(part);
                    }
                }
            }
            return done < remote.size()
                    ? new IOException("the server stopped after " + done + " of " + remote.size() + " bytes")
                    : null;
        }
    }

    /** Keeps {@code done == total} for the moment when the file is checked and in place. */
    private void report(long done) {
        reported = true;
        if (remote.size() < 0 || done < remote.size()) {
            listener.progress(remote.path(), done, remote.size());
        }
    }
}
