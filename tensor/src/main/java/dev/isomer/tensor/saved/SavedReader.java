package dev.isomer.tensor.saved;

import static dev.isomer.tensor.saved.SavedTable.CHUNK;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.file.FileErrors;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.MemoryBlock;
import dev.isomer.tensor.SavedFile;
import dev.isomer.tensor.exec.Session;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Path;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntConsumer;
import java.util.function.Supplier;
import java.util.zip.CRC32C;

/** The implementation of {@link SavedFile}. */
public final class SavedReader implements SavedFile {
    /** What is copied out of a mapping to be checked. It stays in the cache. */
    private static final int PIECE = 32 << 10;

    private final Path file;
    private final FileSource source;
    private final SavedHeader header;
    private final SavedTable table;

    private SavedReader(Path file, FileSource source) throws IOException {
        this.file = file;
        this.source = source;
        long size = source.size();
        this.header = SavedHeader.read(file, read(0, (int) Math.min(size, SavedHeader.BYTES)), size);
        this.table = SavedTable.read(file, header, read(SavedHeader.BYTES, header.tableBytes()));
    }

    /** See {@link SavedFile#open}. */
    public static SavedReader open(Path file) {
        try {
            FileSource source = FileSource.open(file);
            try {
                return new SavedReader(file, source);
            } catch (IOException | RuntimeException failure) {
                source.close();
                throw failure;
            }
        } catch (IOException e) {
            throw FileErrors.reading(file, e);
        }
    }

    private byte[] read(long position, int length) {
        byte[] bytes = new byte[length];
        read(position, MemorySegment.ofArray(bytes));
        return bytes;
    }

    private void read(long position, MemorySegment into) {
        try {
            source.read(position, into);
        } catch (IOException e) {
            throw FileErrors.reading(file, e);
        }
    }

    @Override
    public Set<String> names() {
        return table.entries().keySet();
    }

    @Override
    public byte[] bytes(String name) {
        SavedEntry entry = table.raw(name);
        byte[] bytes = new byte[(int) entry.length()];
        for (int done = 0; done < bytes.length; ) {
            int chunk = (int) ((entry.offset() + done) / CHUNK);
            int skipped = (int) ((entry.offset() + done) % CHUNK);
            byte[] whole = read(header.dataStart() + (long) chunk * CHUNK, length(chunk));
            table.check(chunk, SavedHeader.checksum(whole, whole.length));
            int count = Math.min(whole.length - skipped, bytes.length - done);
            System.arraycopy(whole, skipped, bytes, done, count);
            done += count;
        }
        return bytes;
    }

    private int length(int chunk) {
        return (int) Math.min(CHUNK, header.dataBytes() - (long) chunk * CHUNK);
    }

    @Override
    public LoadedEntries load(Context context) {
        Session session = (Session) context;
        session.lifetime().enter();
        try {
            boolean mapped = source.isMappable() && session.target().readsMappedFiles();
            MemoryBlock block = mapped ? map(session) : session.allocate(file.toString(), header.dataBytes());
            try {
                MemorySegment data = block.memory().asSlice(mapped ? header.dataStart() : 0);
                fill(session, data);
                return new LoadedEntries(session, table, data.asReadOnly(), block);
            } catch (RuntimeException | Error failure) {
                block.close();
                throw failure;
            }
        } finally {
            session.lifetime().exit();
        }
    }

    /** The header is mapped too, as a huge page must start at a multiple of its size in the file. */
    private MemoryBlock map(Session session) {
        long size = header.dataStart() + header.dataBytes();
        return session.map(file.toString(), size, arena -> {
            try {
                return source.map(size, arena);
            } catch (IOException e) {
                throw FileErrors.reading(file, e);
            }
        });
    }

    /** Reads the data unless it is mapped, and checks it. */
    private void fill(Session session, MemorySegment data) {
        boolean inTurn = !source.isMappable();
        if (inTurn) {
            read(header.dataStart(), data);
        }
        forEachChunk(session, () -> {
            byte[] buffer = new byte[PIECE];
            return chunk -> {
                MemorySegment part = data.asSlice((long) chunk * CHUNK, length(chunk));
                if (!inTurn && !data.isMapped()) {
                    read(header.dataStart() + (long) chunk * CHUNK, part);
                }
                table.check(chunk, checksum(part, buffer));
            };
        });
    }

    /** Workers claim the chunks in order, which suits a disk. */
    private void forEachChunk(Session session, Supplier<IntConsumer> worker) {
        int chunks = table.checksums().length;
        AtomicInteger next = new AtomicInteger();
        session.tracedSchedule().forRange("check", Math.min(chunks, session.workers()), 1, (_, _, stopping) -> {
            IntConsumer work = worker.get();
            for (int chunk = next.getAndIncrement();
                    chunk < chunks && !stopping.getAsBoolean();
                    chunk = next.getAndIncrement()) {
                work.accept(chunk);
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
            throw new IsomerException(Reason.IO, "Cannot read " + file + ": it may have shrunk.", fault);
        }
        return (int) sum.getValue();
    }

    @Override
    public void close() {
        try {
            source.close();
        } catch (IOException e) {
            throw FileErrors.reading(file, e);
        }
    }
}
