package dev.isomer.tensor.saved;

import static dev.isomer.runtime.saved.SavedTable.CHUNK;
import static dev.isomer.runtime.saved.SavedTable.MOST_BYTES;
import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.ElementType;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.file.FileErrors;
import dev.isomer.runtime.saved.SavedEntry;
import dev.isomer.runtime.saved.SavedHeader;
import dev.isomer.runtime.saved.SavedTable;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.ExpertWeights;
import dev.isomer.tensor.Kernel;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.SavedFile;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import dev.isomer.tensor.exec.GraphProgram;
import dev.isomer.tensor.exec.Session;
import dev.isomer.tensor.exec.UserKernel;
import dev.isomer.tensor.memory.Contents;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import dev.isomer.tensor.ops.PackedExperts;
import dev.isomer.tensor.ops.PackedFilters;
import dev.isomer.tensor.ops.PackedWeights;
import dev.isomer.tensor.records.WholeFile;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;

/** The implementation of {@link SavedFile.Writer}. */
public final class SavedWriter implements SavedFile.Writer {
    private static final int LONGEST_NAME = 4096;

    /** Linux caches a file in pages as large as its writes, and weights are read faster from huge ones. */
    private static final int WRITE_BYTES = 2 << 20;

    private final Map<String, SavedEntry> entries = new LinkedHashMap<>();

    /** The memory to be written, by its offset in the data. */
    private final NavigableMap<Long, MemorySegment> pieces = new TreeMap<>();

    /** Those offsets, by memory and length. Segments are equal if they start at one address. */
    private final Map<List<Object>, Long> offsets = new HashMap<>();

    private long dataBytes;

    @Override
    public SavedWriter put(String name, byte[] bytes) {
        if (bytes.length > MOST_BYTES) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "the entry " + name + " has over " + (MOST_BYTES >> 20) + " MiB of bytes: save it as a tensor");
        }
        return put(name, MemorySegment.ofArray(bytes), new EntryForm.Raw());
    }

    @Override
    public SavedWriter put(String name, Tensor tensor) {
        View view = View.of(tensor);
        View saved = hasGaps(view) ? Views.denseCopy(view) : view;
        FileWatch.requireUnchanged(view.segment());
        return put(name, saved.segment(), new EntryForm.Strided(saved.type(), saved.shape(), saved.strides()));
    }

    /** What lies between a slice's elements is not the slice's to save. */
    private static boolean hasGaps(View view) {
        long distinct = 1;
        for (int d = 0; d < view.rank(); d++) {
            distinct *= view.step(d).is(0) ? 1 : view.shape(d);
        }
        return view.segment().byteSize() > distinct * view.type().bytes();
    }

    @Override
    public SavedWriter put(String name, Weights weights) {
        return switch (weights) {
            case PackedWeights rows ->
                put(
                        name,
                        rows.memory(),
                        new EntryForm.MatrixRows(
                                rows.format(), rows.heldOutputs(), rows.inputs(), rows.first(), rows.outputs()));
            case PackedFilters filters ->
                put(name, filters.elements().segment(), new EntryForm.Filters(filters.layout()));
        };
    }

    @Override
    public SavedWriter put(String name, ExpertWeights experts) {
        PackedExperts packed = (PackedExperts) experts;
        PackedWeights stack = packed.stack();
        return put(
                name,
                stack.memory(),
                new EntryForm.ExpertStack(stack.format(), packed.experts(), packed.outputs(), stack.inputs()));
    }

    @Override
    public SavedWriter put(String name, Kernel kernel) {
        return put(name, SavedCode.of((UserKernel) kernel));
    }

    @Override
    public SavedWriter put(String name, Program program) {
        return put(name, SavedCode.of((GraphProgram) program));
    }

    @Override
    public SavedWriter putSchedules(String name, Context context) {
        return put(name, SavedCode.of(((Session) context).kernels().schedules()));
    }

    private SavedWriter put(String name, SavedCode.Encoded code) {
        // All names are checked first, so that a refusal adds nothing.
        for (int i = 0; i < code.constants().size(); i++) {
            requireUnused(SavedCode.constant(name, i));
        }
        put(name, code.bytes());
        for (int i = 0; i < code.constants().size(); i++) {
            String own = SavedCode.constant(name, i);
            switch (code.constants().get(i)) {
                case Weights weights -> put(own, weights);
                case ExpertWeights experts -> put(own, experts);
                case Object tensor -> put(own, (Tensor) tensor);
            }
        }
        return this;
    }

    private void requireUnused(String name) {
        if (name.length() > LONGEST_NAME) {
            throw new IsomerException(Reason.TOO_LONG, "an entry's name has over " + LONGEST_NAME + " characters");
        } else if (entries.containsKey(name)) {
            throw invalid("there is already an entry named " + name);
        }
    }

    private SavedWriter put(String name, MemorySegment memory, EntryForm form) {
        requireUnused(name);
        long length = memory.byteSize();
        long offset =
                length == 0 ? 0 : offsets.computeIfAbsent(List.of(memory, memory.scope(), length), _ -> append(memory));
        entries.put(name, new SavedEntry(offset, length, form.encode()));
        return this;
    }

    private long append(MemorySegment memory) {
        long offset = Math.ceilDiv(dataBytes, SavedTable.LINE) * SavedTable.LINE;
        pieces.put(offset, memory);
        dataBytes = offset + memory.byteSize();
        return offset;
    }

    @Override
    public void write(Path file) {
        SavedFile.requireWritable(file);
        byte[] buffer = new byte[WRITE_BYTES];
        int[] checksums = new int[Math.toIntExact(Math.ceilDiv(dataBytes, CHUNK))];
        for (int chunk = 0; chunk < checksums.length; chunk++) {
            checksums[chunk] =
                    SavedHeader.checksum(buffer, gather(pieces, dataBytes, (long) chunk * CHUNK, buffer, CHUNK));
        }
        WholeFile.produce(file, place -> {
            try (FileChannel out = FileChannel.open(place, StandardOpenOption.WRITE)) {
                write(new SavedTable(file, entries, checksums).encode(), buffer, out);
                // New checksums must not vouch for what an overwritten file now holds.
                pieces.values().forEach(FileWatch::requireUnchanged);
                if (Files.isRegularFile(place)) {
                    // Otherwise a crash soon after the rename could leave neither the old file nor the new one.
                    out.force(true);
                }
            } catch (IOException e) {
                throw FileErrors.writing(file, e);
            }
        });
    }

    private void write(byte[] table, byte[] buffer, FileChannel out) throws IOException {
        SavedHeader header = new SavedHeader(table.length, SavedHeader.checksum(table, table.length), dataBytes);
        NavigableMap<Long, MemorySegment> all = new TreeMap<>();
        all.put(0L, MemorySegment.ofArray(header.encode()));
        all.put((long) SavedHeader.BYTES, MemorySegment.ofArray(table));
        pieces.forEach((offset, memory) -> all.put(header.dataStart() + offset, memory));
        long size = header.dataStart() + dataBytes;
        for (long done = 0; done < size; done += buffer.length) {
            ByteBuffer bytes = ByteBuffer.wrap(buffer, 0, gather(all, size, done, buffer, buffer.length));
            while (bytes.hasRemaining()) {
                out.write(bytes);
            }
        }
    }

    /** Fills a buffer with at {@code most} so many of the {@code size} bytes that pieces make, with zeros between them. Returns how many. */
    private static int gather(NavigableMap<Long, MemorySegment> pieces, long size, long from, byte[] buffer, int most) {
        int count = (int) Math.min(most, size - from);
        Arrays.fill(buffer, 0, count, (byte) 0);
        long to = from + count;
        pieces.subMap(Objects.requireNonNull(pieces.floorKey(from)), to).forEach((offset, memory) -> {
            long start = Math.max(from, offset);
            long length = Math.min(to, offset + memory.byteSize()) - start;
            if (length > 0) {
                Contents.copy(
                        Views.over(memory.asSlice(start - offset), ElementType.U8, length),
                        Views.over(MemorySegment.ofArray(buffer).asSlice(start - from), ElementType.U8, length));
            }
        });
        return count;
    }
}
