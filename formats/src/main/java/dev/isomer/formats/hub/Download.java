package dev.isomer.formats.hub;

import dev.isomer.formats.gguf.GgufSource;
import dev.isomer.runtime.file.FileErrors;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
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
final class Download implements GgufSource {
    private static final long WHOLE = Long.MAX_VALUE;

    /** A header is fetched in a few long pieces, since the hub counts requests. */
    private static final int LEAST_START_BYTES = 1 << 20;

    private final HubClient hub;
    private final RepositoryCache cache;
    private final RemoteFile remote;
    private final DownloadProgress listener;
    private boolean resumed;
    private boolean reported;
    private byte[] start = {};

    Download(HubClient hub, RepositoryCache cache, RemoteFile remote, DownloadProgress listener) {
        this.hub = hub;
        this.cache = cache;
        this.remote = remote;
        this.listener = listener;
    }

    @Override
    public long size() {
        return remote.size() < 0 ? Long.MAX_VALUE : remote.size();
    }

    /** Fetches only the start, which no hash covers, and so keeps it apart from the download itself. */
    @Override
    public byte[] start(int length) {
        if (start.length < length) {
            int wanted = (int) Math.min(size(), Math.max(length, Math.max(LEAST_START_BYTES, 4L * start.length)));
            Path temporary = cache.temporary();
            try {
                Files.createDirectories(cache.blobs());
                Files.write(temporary, start);
                try (FileChannel out = FileChannel.open(
                        temporary,
                        StandardOpenOption.READ,
                        StandardOpenOption.WRITE,
                        StandardOpenOption.DELETE_ON_CLOSE)) {
                    fill(out, wanted);
                    start = Channels.newInputStream(out.position(0)).readNBytes(wanted);
                }
            } catch (IOException e) {
                throw FileErrors.writing(temporary, e);
            }
        }
        return start;
    }

    /** Returns the file's place in its snapshot. */
    Path run() {
        if (!remote.hasHash()) {
            System.getLogger(Download.class.getName())
                    .log(
                            System.Logger.Level.WARNING,
                            "The server gives no hash for " + remote.path() + ", so only its size is checked.");
        }
        Path file = cache.snapshot(remote.commit()).resolve(remote.path());
        String name = remote.blobName();
        Path blob = cache.blobs().resolve(name);
        Path shared = cache.blobs().resolve(name + ".isomer.incomplete");
        try (BlobLock lock = BlobLock.acquire(
                cache.locks(),
                name + RepositoryCache.LOCK,
                () -> report(shared.toFile().length()))) {
            if (!Files.isRegularFile(file)) {
                Files.createDirectories(cache.blobs());
                if (Files.isRegularFile(blob) && remote.difference(blob) == null) {
                    cache.publish(blob, blob, file);
                } else {
                    // Another user of a shared cache may have left a part that this one cannot add to.
                    boolean resumable = lock.isExclusive() && (Files.isWritable(shared) || !Files.exists(shared));
                    Path partial = resumable ? shared : cache.temporary();
                    complete(partial);
                    cache.publish(partial, blob, file);
                }
            }
            cache.eraseAbsence(remote.commit(), remote.path());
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
                resumed = out.size() > 0;
                requireRoom(remote.size() - out.size());
                fill(out, WHOLE);
                out.force(false);
            }
            String difference = remote.difference(partial);
            if (difference == null) {
                return;
            }
            Files.delete(partial);
            // The fault may lie in bytes kept from before, so a resumed download earns one fresh start.
            if (!resumed || round > 0) {
                throw hub.retries()
                        .cannotFetch(remote.path(), "the download is corrupt and was discarded: " + difference);
            }
        }
    }

    private void requireRoom(long bytes) {
        long free = cache.blobs().toFile().getUsableSpace();
        if (free > 0 && bytes > free) {
            throw hub.retries()
                    .cannotFetch(
                            remote.path(),
                            "it needs " + (bytes >> 20) + " MiB, and the disk of " + cache.folder() + " has "
                                    + (free >> 20) + " MiB free. HF_HUB_CACHE moves the cache");
        }
    }

    /** Goes on until {@code out} holds the file, or at least {@code enough} of its bytes. */
    private void fill(FileChannel out, long enough) throws IOException {
        long furthest = out.size();
        int failures = 0;
        while (out.size() < Math.min(size(), enough)) {
            IOException failure = attempt(out, enough);
            if (failure == null) {
                return;
            }
            // A poor connection may break many times; only attempts that get no further count against it.
            failures = out.size() > furthest ? 1 : failures + 1;
            furthest = Math.max(furthest, out.size());
            hub.retries().pauseOrGiveUp(failures, remote.path(), failure);
        }
    }

    /** Returns the network's failure, which is worth another attempt, or null. The disk's failures are thrown. */
    private @Nullable IOException attempt(FileChannel out, long enough) throws IOException {
        long done = out.size();
        HubResponse response;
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
            while (done <= size() && done < enough) {
                if (enough == WHOLE) {
                    report(done);
                }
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
            return done < Math.min(remote.size(), enough)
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
