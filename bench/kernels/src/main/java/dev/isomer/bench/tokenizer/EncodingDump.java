package dev.isomer.bench.tokenizer;

import dev.isomer.formats.json.Json;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.text.Encoding;
import dev.isomer.text.EncodingOptions;
import dev.isomer.text.Tokenizer;
import dev.isomer.text.Truncation;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** Encodes the cases of {@code bench/check_offsets.py}. */
public final class EncodingDump {
    private EncodingDump() {}

    /** Takes a JSON file of cases and some folders. Prints a line for each folder and case: its encoding, or null if refused. */
    public static void main(String[] args) {
        List<JsonObject> cases = Json.readObject(Path.of(args[0])).objects("cases");
        for (int i = 1; i < args.length; i++) {
            Tokenizer tokenizer = Tokenizer.load(Path.of(args[i]));
            for (JsonObject input : cases) {
                System.out.println(line(tokenizer, input));
            }
        }
    }

    private static String line(Tokenizer tokenizer, JsonObject input) {
        EncodingOptions options = EncodingOptions.builder()
                .specialTokens(input.bool("special"))
                .maxTokens(input.integer("limit", Integer.MAX_VALUE))
                .truncation(Truncation.valueOf(input.string("strategy")))
                .keepEnd(input.bool("keep_end"))
                .build();
        try {
            return rows(
                    input.has("second")
                            ? tokenizer.encode(input.string("first"), input.string("second"), options)
                            : tokenizer.encode(input.string("first"), options));
        } catch (IsomerException _) {
            return "null";
        }
    }

    private static String rows(Encoding tokens) {
        int[] ids = tokens.ids();
        int[] types = tokens.typeIds();
        int[] mask = tokens.specialTokensMask();
        return Arrays.deepToString(IntStream.range(0, ids.length)
                .mapToObj(i -> new int[] {
                    ids[i], tokens.start(i), tokens.end(i), tokens.word(i), types[i], mask[i], tokens.sequence(i)
                })
                .toArray());
    }
}
