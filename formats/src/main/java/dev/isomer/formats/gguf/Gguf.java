package dev.isomer.formats.gguf;

import dev.isomer.formats.file.MappedTensors;
import dev.isomer.formats.file.StoredTensor;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** A model in one GGUF file or in several shards, mapped read-only until {@link #close}. Thread-safe. */
public final class Gguf extends MappedTensors {
    private static final String SHARD = "split.no";
    private static final String SHARDS = "split.count";
    private static final String TENSORS = "split.tensors.count";

    private final JsonObject metadata;

    private Gguf(Arena arena, JsonObject metadata, Map<String, StoredTensor> tensors) {
        super(metadata.source(), arena, tensors);
        this.metadata = metadata;
    }

    /** Opens a file, or all the shards of the model that it is one of, and checks every header. */
    public static Gguf open(Path file) {
        return map(arena -> open(file, arena, mapping(file, arena)));
    }

    /**
     * Reads and checks a model as {@link #open} does, but from its headers alone, so that it can be refused before it is
     * downloaded. Small tensors hold a positive stand-in for each value, and the others have no data.
     */
    public static Gguf preview(Path name, Function<Path, GgufSource> shards) {
        byte[] filler = new byte[1 << 16];
        Arrays.fill(filler, (byte) 0x3F);
        MemorySegment standIn = MemorySegment.ofArray(filler).asReadOnly();
        GgufFile.Contents contents = (_, bytes) -> standIn.asSlice(0, bytes <= filler.length ? bytes : 0);
        return map(arena -> open(name, arena, shard -> new GgufFile(shard, shards.apply(shard), contents)));
    }

    /** Returns the model that a file had, whose tensors lie elsewhere. */
    public static Gguf of(JsonObject metadata, Map<String, StoredTensor> tensors) {
        return map(arena -> new Gguf(arena, metadata, tensors));
    }

    /** Returns enough of a file's start for {@link #readMetadata}. */
    public static byte[] metadataBytes(Path name, GgufSource source) {
        return new GgufFile(name, source, (_, _) -> MemorySegment.NULL).start();
    }

    private static Function<Path, GgufFile> mapping(Path given, Arena arena) {
        return file -> {
            if (!file.equals(given) && !Files.exists(file)) {
                throw new IsomerException(
                        Reason.INVALID_INPUT, file + ", " + role(file) + " of the model, is missing.");
            }
            return GgufFile.map(file, arena);
        };
    }

    private static String role(Path shard) {
        String name = String.valueOf(shard.getFileName());
        List<String> names = GgufNames.shards(name);
        return "shard " + (names.indexOf(name) + 1) + " of " + names.size();
    }

    private static Gguf open(Path file, Arena arena, Function<Path, GgufFile> reader) {
        GgufFile given = reader.apply(file);
        List<Path> shards = shards(file, given.metadata());
        JsonObject metadata = given.metadata();
        Map<String, StoredTensor> tensors = new LinkedHashMap<>();
        for (int i = 0; i < shards.size(); i++) {
            GgufFile shard = shards.get(i).equals(file) ? given : readShard(shards, i, reader);
            metadata = i == 0 ? shard.metadata() : metadata;
            shard.addTensorsTo(tensors);
        }
        if (shards.size() > 1 && metadata.integer(TENSORS, tensors.size()) != tensors.size()) {
            throw metadata.invalid(
                    TENSORS, "is " + metadata.integer(TENSORS) + ", but the shards hold " + tensors.size());
        }
        return new Gguf(arena, metadata, tensors);
    }

    /** Returns only a model's {@link #metadata}. Its tensors may be of any type. */
    public static JsonObject readMetadata(Path file) {
        try (Arena arena = Arena.ofConfined()) {
            JsonObject given = GgufFile.map(file, arena).metadata();
            List<Path> shards = shards(file, given);
            return shards.getFirst().equals(file)
                    ? given
                    : readShard(shards, 0, mapping(file, arena)).metadata();
        }
    }

    private static List<Path> shards(Path file, JsonObject metadata) {
        // Merging shards leaves a count of 0.
        int count = metadata.integer(SHARDS, 1);
        if (count <= 1) {
            return List.of(file);
        }
        String name = String.valueOf(file.getFileName());
        List<String> names = GgufNames.shards(name);
        int index = metadata.integer(SHARD);
        if (names.size() != count || names.indexOf(name) != index) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    file + " is shard " + (index + 1L) + " of " + count + ", so its name must end in "
                            + GgufNames.shardSuffix(index + 1L, count) + ".gguf for the others to be found.");
        }
        return names.stream().map(file::resolveSibling).toList();
    }

    private static GgufFile readShard(List<Path> shards, int index, Function<Path, GgufFile> reader) {
        Path file = shards.get(index);
        GgufFile shard = reader.apply(file);
        if (shard.metadata().integer(SHARD, -1) != index || shard.metadata().integer(SHARDS, -1) != shards.size()) {
            throw new IsomerException(
                    Reason.INVALID_INPUT, file + " is named as " + role(file) + ", but its header says otherwise.");
        }
        return shard;
    }

    /**
     * Returns the keys and values, which outlive {@link #close}. Keys are flat, such as {@code llama.block_count}.
     * Integers are {@code Long}, floats {@code Double}, and arrays lists that decode an element when it is read.
     */
    public JsonObject metadata() {
        return metadata;
    }
}
