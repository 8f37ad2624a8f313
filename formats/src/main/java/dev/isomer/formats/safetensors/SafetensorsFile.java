package dev.isomer.formats.safetensors;

import dev.isomer.formats.file.MappedFile;
import dev.isomer.formats.file.StoredTensor;
import dev.isomer.formats.json.Json;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.file.FailedDownloads;
import dev.isomer.runtime.json.JsonObject;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Maps one file and checks its header against its size. */
final class SafetensorsFile {
    /** The limit of the format's own reader. */
    private static final long MAX_HEADER_BYTES = 100_000_000;

    /** Bounds the heap that a header's tree can take. A tensor has about eight. */
    private static final int MAX_VALUES = 1_000_000;

    private static final int MAX_RANK = 64;

    private record Entry(String name, String dtype, List<Long> shape, long begin, long end)
            implements Comparable<Entry> {
        @Override
        public int compareTo(Entry other) {
            return begin != other.begin ? Long.compare(begin, other.begin) : Long.compare(end, other.end);
        }
    }

    private SafetensorsFile() {}

    /** Returns the tensors by name, in the order of their data. */
    static Map<String, StoredTensor> map(Path file, Arena arena) {
        MemorySegment whole = MappedFile.map(file, arena);
        long headerBytes = headerBytes(file, whole);
        MemorySegment data = whole.asSlice(Long.BYTES + headerBytes);
        List<Entry> entries = entries(file, whole.asSlice(Long.BYTES, headerBytes));

        Map<String, StoredTensor> tensors = new LinkedHashMap<>();
        long end = 0;
        for (Entry entry : entries) {
            if (entry.begin != end) {
                throw invalid(
                        file,
                        "is damaged: tensor \"" + entry.name + "\" starts at byte " + entry.begin
                                + " of the data, but the tensors before it end at " + end);
            }
            end = entry.end;
            if (end > data.byteSize()) {
                throw invalid(
                        file,
                        "is cut short in tensor \"" + entry.name + "\": it has " + data.byteSize() + " of "
                                + entries.getLast().end + " bytes of tensor data. Delete it and download it again");
            }
            MemorySegment bytes = data.asSlice(entry.begin, end - entry.begin);
            tensors.put(entry.name, new StoredTensor(entry.name, entry.dtype, entry.shape, bytes, file));
        }
        if (end != data.byteSize()) {
            throw invalid(file, "is damaged: " + (data.byteSize() - end) + " bytes follow its last tensor");
        }
        return tensors;
    }

    private static long headerBytes(Path file, MemorySegment whole) {
        long size = whole.byteSize();
        byte[] head = whole.asSlice(0, Math.min(size, 256)).toArray(ValueLayout.JAVA_BYTE);
        if (size < Long.BYTES) {
            throw invalid(file, size == 0 ? "is empty" : "is cut short: it has only " + size + " bytes");
        }
        long length = ByteBuffer.wrap(head).order(ByteOrder.LITTLE_ENDIAN).getLong();
        if (length < 2 || length > MAX_HEADER_BYTES) {
            throw otherFormat(file, head, length);
        }
        if (length > size - Long.BYTES) {
            throw invalid(
                    file,
                    "is cut short: it has " + size + " bytes, and its header alone takes " + length
                            + ". Delete it and download it again");
        }
        return length;
    }

    private static IsomerException otherFormat(Path file, byte[] head, long length) {
        String start = new String(head, StandardCharsets.ISO_8859_1);
        if (start.startsWith("GGUF")) {
            return new IsomerException(
                    Reason.UNSUPPORTED, file + " is a GGUF file, where safetensors weights were expected.");
        }
        // torch.save writes a zip archive, or in its older format a pickle, which opens with 0x80 and its protocol.
        if (start.startsWith("PK\3\4") || (head[0] == (byte) 0x80 && head[1] >= 2 && head[1] <= 5)) {
            return new IsomerException(
                    Reason.UNSUPPORTED,
                    file + " is a PyTorch checkpoint (a zip archive or a pickle), which is not supported."
                            + " Convert it to safetensors.");
        }
        String impostor = FailedDownloads.describe(head);
        if (impostor != null) {
            return new IsomerException(Reason.INVALID_INPUT, file + " is not a safetensors file: it is " + impostor);
        }
        if (start.stripLeading().startsWith("{")) {
            return invalid(file, "is JSON, not a safetensors file. Give the model's folder or its weights");
        }
        return invalid(
                file,
                "is not a safetensors file: its first 8 bytes give a header of " + Long.toUnsignedString(length)
                        + " bytes, and a header has 2 to " + MAX_HEADER_BYTES);
    }

    private static List<Entry> entries(Path file, MemorySegment bytes) {
        String source = "The header of " + file;
        byte[] json = bytes.toArray(ValueLayout.JAVA_BYTE);
        if (json.length > MAX_VALUES && values(json) > MAX_VALUES) {
            throw new IsomerException(
                    Reason.TOO_LONG, source + " has more than " + MAX_VALUES + " values, which is the limit.");
        }
        JsonObject header = JsonObject.of(Json.parse(json, source), source);
        List<Entry> entries = new ArrayList<>();
        for (String name : header.keys()) {
            if (!name.equals("__metadata__")) {
                entries.add(entry(name, header.object(name)));
            }
        }
        Collections.sort(entries);
        return entries;
    }

    /** Counts the values inside arrays and objects, each of which follows a bracket or a comma. */
    private static int values(byte[] json) {
        int count = 0;
        boolean quoted = false;
        boolean escaped = false;
        for (byte b : json) {
            quoted ^= b == '"' && !escaped;
            escaped = b == '\\' && !escaped;
            count += !quoted && (b == '{' || b == '[' || b == ',') ? 1 : 0;
        }
        return count;
    }

    private static Entry entry(String name, JsonObject tensor) {
        String dtype = tensor.string("dtype");
        List<Long> shape = tensor.longs("shape");
        List<Long> offsets = tensor.longs("data_offsets");
        if (offsets.size() != 2 || offsets.get(0) < 0 || offsets.get(1) < offsets.get(0)) {
            throw tensor.invalid("data_offsets", "must be a start and an end, in that order, from 0 up");
        }
        if (shape.size() > MAX_RANK) {
            throw tensor.invalid("shape", "has more than " + MAX_RANK + " dimensions");
        }
        long bits = bits(dtype);
        if (bits == 0) {
            throw tensor.unsupported("dtype", "is " + dtype + ", which is not a known element type");
        }
        for (long extent : shape) {
            if (extent < 0 || (extent > 0 && bits > Long.MAX_VALUE / extent)) {
                throw tensor.invalid("shape", "is " + shape + ", which no tensor can have");
            }
            bits *= extent;
        }
        long stored = offsets.get(1) - offsets.get(0);
        if (bits % Byte.SIZE != 0 || bits / Byte.SIZE != stored) {
            throw tensor.invalid(
                    "shape", "is " + shape + " of " + dtype + ", which does not fit its " + stored + " bytes of data");
        }
        return new Entry(name, dtype, shape, offsets.get(0), offsets.get(1));
    }

    private static int bits(String dtype) {
        return switch (dtype) {
            case "F4" -> 4;
            case "F6_E2M3", "F6_E3M2" -> 6;
            case "BOOL", "U8", "I8", "F8_E5M2", "F8_E4M3", "F8_E8M0", "F8_E4M3FNUZ", "F8_E5M2FNUZ" -> 8;
            case "I16", "U16", "F16", "BF16" -> 16;
            case "I32", "U32", "F32" -> 32;
            case "I64", "U64", "F64", "C64" -> 64;
            default -> 0;
        };
    }

    private static IsomerException invalid(Path file, String problem) {
        return new IsomerException(Reason.INVALID_INPUT, file + " " + problem + ".");
    }
}
