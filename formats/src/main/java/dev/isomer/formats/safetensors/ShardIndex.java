package dev.isomer.formats.safetensors;

import dev.isomer.formats.file.RelativeName;
import dev.isomer.formats.json.Json;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.json.JsonObject;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;

/** Reads {@code model.safetensors.index.json}. */
public final class ShardIndex {
    private static final int MAX_SHARDS = 10_000;

    private ShardIndex() {}

    /** Returns whether {@code fileName} is that of an index, a variant's {@code .index.fp16.json} included. */
    public static boolean isIndex(String fileName) {
        String name = fileName.toLowerCase(Locale.ROOT);
        return name.contains(".safetensors.index.") && name.endsWith(".json");
    }

    /** Returns the names of each shard's tensors, by the shard's name, which stays inside the index's folder. */
    public static Map<String, List<String>> read(Path index) {
        JsonObject root = Json.readObject(index);
        JsonObject weights = root.object("weight_map");
        Map<String, List<String>> shards = new TreeMap<>();
        for (String tensor : weights.keys()) {
            String shard = weights.string(tensor);
            shard = shard.startsWith("./") ? shard.substring(2) : shard;
            if (!shards.containsKey(shard) && !RelativeName.staysInside(shard)) {
                throw weights.invalid(tensor, "names \"" + shard + "\", which is not a file inside the model's folder");
            }
            shards.computeIfAbsent(shard, _ -> new ArrayList<>()).add(tensor);
            if (shards.size() > MAX_SHARDS) {
                throw new IsomerException(Reason.TOO_LONG, index + " names more than " + MAX_SHARDS + " shards.");
            }
        }
        if (shards.isEmpty()) {
            throw root.invalid("weight_map", "is empty");
        }
        return shards;
    }
}
