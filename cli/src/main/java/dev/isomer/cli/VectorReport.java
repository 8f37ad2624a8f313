package dev.isomer.cli;

import dev.isomer.formats.json.JsonText;
import dev.isomer.models.Embedder;
import dev.isomer.models.Embedding;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.memory.Digest;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Prints vectors as they come, as lines or inside one JSON object, and keeps only what it says of them at the end. */
final class VectorReport {
    private static final String OPENING = "{\"embeddings\":[";

    private final Terminal terminal;
    private final boolean json;
    private final boolean lines;
    private final Digest digest = new Digest();
    private final BitSet cutRows = new BitSet();
    private long firstCut = -1;
    private long cut;
    private long rows;
    private long tokens;
    private long nanos;

    /** Reports in JSON or else, if {@code lines}, with a line of numbers for each vector. */
    VectorReport(Terminal terminal, boolean json, boolean lines) {
        this.terminal = terminal;
        this.json = json;
        this.lines = lines;
    }

    /** Takes the next results, and the time that they took. */
    void add(List<Embedding> results, long spent) {
        nanos += spent;
        for (Embedding result : results) {
            if (json) {
                List<Float> vector = boxed(result);
                vector.forEach(digest::add);
                terminal.print((rows == 0 ? OPENING : ",") + JsonText.line(vector));
                cutRows.set(Math.toIntExact(rows), result.truncated());
            } else if (lines) {
                terminal.line(boxed(result).stream().map(String::valueOf).collect(Collectors.joining(" ")));
            }
            if (result.truncated() && cut++ == 0) {
                firstCut = rows;
            }
            tokens += result.tokens();
            rows++;
        }
    }

    private static List<Float> boxed(Embedding result) {
        float[] vector = result.vector();
        return IntStream.range(0, vector.length).mapToObj(i -> vector[i]).toList();
    }

    void finish(Context context, Embedder embedder) {
        if (json) {
            Map<String, Object> rest = MachineOptions.result(context);
            rest.put("digest", digest.finish());
            rest.put("dimensions", embedder.dimensions());
            rest.put("tokens", tokens);
            rest.put("truncated", cutRows.stream().toArray());
            rest.put("seconds", nanos / 1e9);
            terminal.line(
                    (rows == 0 ? OPENING : "") + "]," + JsonText.line(rest).substring(1));
        } else if (!lines) {
            terminal.notice("Embedded " + Quantities.count(rows, "text") + " of " + Quantities.count(tokens, "token")
                    + " in " + Quantities.time(nanos / 1e9) + ".");
        }
        if (cut > 0) {
            terminal.notice("Cut " + cut + " of " + Quantities.count(rows, "text") + " to " + embedder.maxTokens()
                    + " tokens. The first is number " + (firstCut + 1) + ".");
        }
    }
}
