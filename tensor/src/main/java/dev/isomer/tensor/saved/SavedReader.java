package dev.isomer.tensor.saved;

import static dev.isomer.runtime.saved.SavedTable.CHUNK;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.saved.SavedBytes;
import dev.isomer.runtime.saved.SavedHeader;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.SavedFile;
import dev.isomer.tensor.exec.MemoryPool;
import dev.isomer.tensor.exec.Session;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Path;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.zip.CRC32C;

/** The implementation of {@link SavedFile}. */
public final class SavedReader implements SavedFile {
    /** What is copied out of a mapping to be checked. It stays in the cache. */
    private static final int PIECE = 32 << 10;

    private final Path path;
    private final SavedBytes file;

    /** See {@link SavedFile#open}. */
    public SavedReader(SavedBytes file) {
        this.path = file.table().file();
        this.file = file;
    }

    @Override
    public Set<String> names() {
        return file.table().entries().keySet();
    }

    @Override
    public byte[] bytes(String name) {
        return file.bytes(name);
    }

    @Override
    public LoadedEntries load(Context context) {
        file.requireOpen();
        Session session = (Session) context;
        SavedHeader header = file.header();
        session.lifetime().enter();
        try {
            boolean mapped = file.isMappable() && session.target().readsMappedFiles();
            // The header is mapped too, as a huge page must start at a multiple of its size in the file.
            MemoryPool.Slab block = mapped
                    ? session.map(path.toString(), header.dataStart() + header.dataBytes(), file::map)
                    : session.allocate(path.toString(), header.dataBytes());
            try {
                MemorySegment data = block.memory().asSlice(mapped ? header.dataStart() : 0);
                if (mapped) {
                    block.watch(watch(block.memory(), data)::requireUnchanged);
                }
                fill(session, data);
                return new LoadedEntries(session, file.table(), data.asReadOnly(), block);
            } catch (RuntimeException | Error failure) {
                block.close();
                throw failure;
            }
        } finally {
            session.lifetime().exit();
        }
    }

    /** Its checks use no schedule: their caller may be a worker, or be cancelled, and that is no change to the file. */
    private FileWatch watch(MemorySegment mapping, MemorySegment data) {
        MemorySegment header = mapping.asSlice(0, SavedHeader.CHECKED_BYTES);
        int expected = SavedHeader.checksum(file.header().encode(), SavedHeader.CHECKED_BYTES);
        Runnable checkHeader = () -> {
            if (checksum(header, new byte[SavedHeader.CHECKED_BYTES]) != expected) {
                throw SavedHeader.damaged(path, "its header has changed");
            }
        };
        return FileWatch.start(path, mapping, checkHeader, () -> {
            byte[] buffer = new byte[PIECE];
            for (int chunk = 0; chunk < file.table().checksums().length; chunk++) {
                file.table().check(chunk, checksum(chunk(data, chunk), buffer));
            }
        });
    }

    private MemorySegment chunk(MemorySegment data, int number) {
        return data.asSlice((long) number * CHUNK, file.chunkBytes(number));
    }

    /** Reads the data unless it is mapped, and checks it. Workers claim the chunks in order, which suits a disk. */
    private void fill(Session session, MemorySegment data) {
        long start = file.header().dataStart();
        if (!file.isMappable()) {
            file.read(start, data);
        }
        int chunks = file.table().checksums().length;
        AtomicInteger next = new AtomicInteger();
        session.tracedSchedule().forRange("check", Math.min(chunks, session.workers()), 1, (_, _, stopping) -> {
            byte[] buffer = new byte[PIECE];
            for (int chunk = next.getAndIncrement();
                    chunk < chunks && !stopping.getAsBoolean();
                    chunk = next.getAndIncrement()) {
                MemorySegment part = chunk(data, chunk);
                if (file.isMappable() && !data.isMapped()) {
                    file.read(start + (long) chunk * CHUNK, part);
                }
                file.table().check(chunk, checksum(part, buffer));
            }
        });
    }

    /** HotSpot survives a fault in a mapped file during a copy, but not during its CRC32C. */
    private int checksum(MemorySegment memory, byte[] buffer) {
        CRC32C sum = new CRC32C();
        try {
            for (long done = 0; done < memory.byteSize(); done += buffer.length) {
                int count = (int) Math.min(buffer.length, memory.byteSize() - done);
                MemorySegment.copy(memory, ValueLayout.JAVA_BYTE, done, buffer, 0, count);
                sum.update(buffer, 0, count);
            }
            // It throws for such a fault only later, and at the latest when a native method returns.
            var _ = Thread.holdsLock(this);
        } catch (InternalError fault) {
            throw new IsomerException(Reason.IO, "Cannot read " + path + ": it may have shrunk.", fault);
        } catch (IllegalStateException closed) {
            throw new IsomerException(Reason.CLOSED, "The contents of " + path + " are closed.", closed);
        }
        return (int) sum.getValue();
    }

    @Override
    public void close() {
        file.close();
    }
}
