package dev.isomer.cli;

import dev.isomer.models.Embedder;
import dev.isomer.models.Embedding;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.memory.Digest;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Prints vectors as they come, as lines or inside one JSON object, and keeps only what it says of them at the end. */
final class VectorReport {
    private final Terminal terminal;
    private final @Nullable JsonRows json;
    private final boolean lines;
    private final Digest digest = new Digest();
    private final CutTexts cut = new CutTexts();
    private long tokens;
    private long nanos;

    /** Reports in JSON or else, if {@code lines}, with a line of numbers for each vector. */
    VectorReport(Terminal terminal, boolean json, boolean lines) {
        this.terminal = terminal;
        this.json = json ? new JsonRows(terminal, "embeddings") : null;
        this.lines = lines;
    }

    /** Takes the next results, and the time that they took. */
    void add(List<Embedding> results, long spent) {
        nanos += spent;
        for (Embedding result : results) {
            if (json != null) {
                List<Float> vector = boxed(result);
                vector.forEach(digest::add);
                json.add(vector);
            } else if (lines) {
                terminal.line(boxed(result).stream().map(String::valueOf).collect(Collectors.joining(" ")));
            }
            cut.add(result.truncated());
            tokens += result.tokens();
        }
    }

    private static List<Float> boxed(Embedding result) {
        float[] vector = result.vector();
        return IntStream.range(0, vector.length).mapToObj(i -> vector[i]).toList();
    }

    void finish(Context context, Embedder embedder) {
        if (json != null) {
            Map<String, Object> rest = MachineOptions.result(context);
            rest.put("digest", digest.finish());
            rest.put("dimensions", embedder.dimensions());
            rest.put("tokens", tokens);
            rest.put("truncated", cut.rows());
            rest.put("seconds", nanos / 1e9);
            json.finish(rest);
        } else if (!lines) {
            terminal.notice("Embedded " + Quantities.count(cut.texts(), "text") + " of "
                    + Quantities.count(tokens, "token") + " in " + Quantities.time(nanos / 1e9) + ".");
        }
        cut.report(terminal, embedder.maxTokens());
    }
}
