package dev.isomer.formats.gguf;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What the name of a GGUF file says. */
public final class GgufNames {
    private static final String EXTENSION = ".gguf";
    private static final Pattern SHARD = Pattern.compile("-(\\d{5})-of-(\\d{5})\\.gguf\\z", Pattern.CASE_INSENSITIVE);
    private static final int MAX_SHARDS = 10_000;

    private GgufNames() {}

    /** Returns whether {@code name} ends in {@code .gguf}, in any letter case. */
    public static boolean isGguf(String name) {
        return name.toLowerCase(Locale.ROOT).endsWith(EXTENSION);
    }

    /** Returns whether {@code name} is that of a whole model or a first shard, and not of a vision projector or an importance matrix. */
    public static boolean startsModel(String name) {
        String file = name.substring(name.lastIndexOf('/') + 1).toLowerCase(Locale.ROOT);
        Matcher shard = SHARD.matcher(file);
        // macOS leaves "._NAME" beside each file that it copies to another file system.
        return isGguf(file)
                && !file.startsWith("._")
                && !file.contains("mmproj")
                && !file.matches("(.*[-_.])?imatrix\\.gguf")
                && (!shard.find() || Integer.parseInt(shard.group(1)) == 1);
    }

    /** Returns the names of all shards if {@code name} ends as {@code -00002-of-00003.gguf} does, or else itself. */
    public static List<String> shards(String name) {
        Matcher shard = SHARD.matcher(name);
        int count = shard.find() ? Integer.parseInt(shard.group(2)) : 1;
        if (count <= 1) {
            return List.of(name);
        }
        if (count > MAX_SHARDS) {
            throw new IsomerException(Reason.TOO_LONG, name + " is one of more than " + MAX_SHARDS + " shards.");
        }
        List<String> names = new ArrayList<>();
        for (int number = 1; number <= count; number++) {
            names.add(name.substring(0, shard.start()) + shardSuffix(number, count) + name.substring(shard.end(2)));
        }
        return names;
    }

    static String shardSuffix(long number, int count) {
        return String.format(Locale.ROOT, "-%05d-of-%05d", number, count);
    }
}
