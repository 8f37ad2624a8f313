package dev.isomer.formats.gguf;

import dev.isomer.formats.file.MappedFile;
import dev.isomer.formats.file.StoredTensor;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.file.FailedDownloads;
import dev.isomer.runtime.json.JsonObject;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;

/** Reads the header of one file, and checks it against the file's size. */
final class GgufFile {
    private static final String ALIGNMENT = "general.alignment";
    private static final int DEFAULT_ALIGNMENT = 32;
    private static final int MAX_KEYS = 65_536;
    private static final int MAX_TENSORS = 100_000;
    private static final int MAX_NAME_BYTES = 1024;
    private static final int MAX_RANK = 4;

    // A key takes a length, a type and a byte; a tensor a length, a rank, a type and an offset.
    private static final int LEAST_KEY_BYTES = 13;
    private static final int LEAST_TENSOR_BYTES = 24;

    private record Entry(String name, GgmlType format, List<Long> shape, long offset, long bytes) {}

    /** Gives the bytes of a tensor. */
    interface Contents {
        MemorySegment slice(long offset, long bytes);
    }

    private final Path file;
    private final GgufSource source;
    private final Contents contents;
    private final HeaderReader header;
    private final int tensorCount;
    private final JsonObject metadata;

    /** Reads as far as the end of the metadata. */
    GgufFile(Path file, GgufSource source, Contents contents) {
        this.file = file;
        this.source = source;
        this.contents = contents;
        this.header = new HeaderReader(file, source);
        checkMagic();
        checkVersion();
        tensorCount = header.count("tensors", LEAST_TENSOR_BYTES, MAX_TENSORS);
        int keys = header.count("keys", LEAST_KEY_BYTES, MAX_KEYS);
        metadata = JsonObject.of(GgufMetadata.read(header, keys), file.toString());
    }

    static GgufFile map(Path file, Arena arena) {
        MemorySegment whole = MappedFile.map(file, arena);
        return new GgufFile(file, GgufSource.of(whole), whole::asSlice);
    }

    JsonObject metadata() {
        return metadata;
    }

    /** Returns the bytes read so far, and as many more as a reader needs to believe the count of tensors. */
    byte[] start() {
        header.skip(Math.min((long) LEAST_TENSOR_BYTES * tensorCount, source.size() - header.position()));
        return header.since(0);
    }

    private void checkMagic() {
        byte[] first = source.start((int) Math.min(source.size(), 256));
        byte[] head = Arrays.copyOf(first, Math.min(first.length, 256));
        String start = new String(head, StandardCharsets.ISO_8859_1);
        if (start.startsWith("GGUF")) {
            header.skip(4);
            return;
        }
        if (start.startsWith("lmgg") || start.startsWith("fmgg") || start.startsWith("tjgg")) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    file + " is in one of the GGML formats that came before GGUF. Use a GGUF file.");
        }
        String impostor = FailedDownloads.describe(head);
        if (impostor != null) {
            throw new IsomerException(Reason.INVALID_INPUT, file + " is not a GGUF file: it is " + impostor);
        }
        throw header.invalid(head.length == 0 ? "is empty" : "is not a GGUF file: it does not start with GGUF");
    }

    private void checkVersion() {
        long version = header.unsigned(Integer.BYTES);
        // A big-endian file has the same magic, and shows only in its version's bytes.
        if (version != 0 && (version & 0xFFFF) == 0) {
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    file + " is a big-endian GGUF file, which is not supported. Use the little-endian one, or convert"
                            + " it with gguf-convert-endian.");
        }
        if (version != 2 && version != 3) {
            throw new IsomerException(
                    Reason.UNSUPPORTED_VERSION,
                    file + " has GGUF version " + version + ", and only versions 2 and 3 are supported.");
        }
    }

    /** Reads the rest of the header, once, and adds the tensors in the order of their data. */
    void addTensorsTo(Map<String, StoredTensor> tensors) {
        int alignment = metadata.integer(ALIGNMENT, DEFAULT_ALIGNMENT);
        if (alignment < 1) {
            throw metadata.invalid(ALIGNMENT, "must be at least 1, but is " + alignment);
        }
        List<Entry> entries = new ArrayList<>();
        for (int i = 0; i < tensorCount; i++) {
            entries.add(entry(i, alignment));
        }
        entries.sort(Comparator.comparingLong(Entry::offset).thenComparingLong(Entry::bytes));
        long start = Math.min(Math.ceilDiv(header.position(), (long) alignment) * alignment, source.size());
        long dataBytes = source.size() - start;
        long end = 0;
        for (Entry entry : entries) {
            String tensor = "tensor " + quote(entry.name);
            if (entry.bytes > dataBytes - entry.offset) {
                throw header.invalid("is cut short in " + tensor + ", which takes " + entry.bytes + " bytes from byte "
                        + entry.offset + " of the " + dataBytes
                        + " bytes of tensor data. Delete it and download it again");
            }
            // Were tensors to share bytes, a small file could ask for any amount of memory.
            if (entry.offset < end) {
                throw header.invalid("is damaged: " + tensor + " overlaps the tensor before it");
            }
            end = entry.offset + entry.bytes;
            MemorySegment bytes = contents.slice(start + entry.offset, entry.bytes);
            StoredTensor stored = new StoredTensor(entry.name, entry.format.name(), entry.shape, bytes, file);
            if (tensors.putIfAbsent(entry.name, stored) != null) {
                throw header.invalid("is damaged: the model has " + tensor + " twice");
            }
        }
    }

    private Entry entry(int index, int alignment) {
        header.enter("the name of tensor " + (index + 1));
        String name = header.string(MAX_NAME_BYTES);
        header.enter("tensor " + quote(name));
        long rank = header.unsigned(Integer.BYTES);
        if (rank > MAX_RANK) {
            throw header.damaged("has " + rank + " dimensions, and the most is " + MAX_RANK);
        }
        List<Long> shape = new ArrayList<>();
        for (int i = 0; i < rank; i++) {
            shape.addFirst(header.unsigned(Long.BYTES));
        }
        GgmlType format = GgmlType.of(header.unsigned(Integer.BYTES), file, name);
        long offset = header.unsigned(Long.BYTES);
        if (offset < 0 || offset % alignment != 0) {
            throw header.damaged("has the offset " + Long.toUnsignedString(offset)
                    + ", which is not a place in the file with an alignment of " + alignment);
        }
        return new Entry(name, format, shape, offset, bytes(shape, format));
    }

    private long bytes(List<Long> shape, GgmlType format) {
        long scaled = format.blockBytes();
        for (long extent : shape) {
            if (extent < 0 || (extent > 0 && scaled > Long.MAX_VALUE / extent)) {
                throw header.damaged("has the shape " + shape + ", which no tensor can have");
            }
            scaled *= extent;
        }
        long row = shape.isEmpty() ? 1 : shape.getLast();
        if (row % format.blockLength() != 0) {
            throw header.damaged("has rows of " + row + ", but " + format + " has blocks of " + format.blockLength());
        }
        return scaled / format.blockLength();
    }

    /** Returns a name for a message. That of a damaged file may be long, and need not be text. */
    static String quote(String name) {
        StringBuilder shown = new StringBuilder("\"");
        for (int i = 0; i < Math.min(name.length(), 100); i++) {
            shown.append(Character.isISOControl(name.charAt(i)) ? '?' : name.charAt(i));
        }
        return shown.append(name.length() > 100 ? "...\"" : "\"").toString();
    }
}
