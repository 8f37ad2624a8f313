package dev.isomer.models.encoder;

import dev.isomer.compiler.ElementType;
import dev.isomer.models.weights.LayerNorm;
import dev.isomer.models.weights.ModelSettings;
import dev.isomer.models.weights.Parameters;
import dev.isomer.models.weights.Projection;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Attention;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/**
 * DeBERTa's relative positions. Each distance has an embedding, which a layer projects as it does a token. A score is the
 * sum of three products: the query with the key, the query with the distance's key, and the key with the distance's query.
 */
final class DisentangledAttention {
    private final int heads;
    private final int maxTokens;
    private final float scale;
    private final Tensor table;
    private final LayerNorm norm;

    /** The table's row for a key so many tokens after a query, from {@code -maxTokens} on. */
    private final Tensor toKeys;

    /** The same for a query after a key. */
    private final Tensor toQueries;

    DisentangledAttention(EncoderConfig config, JsonObject json, Parameters weights, int maxTokens) {
        this.maxTokens = maxTokens;
        heads = config.heads();
        scale = (float) (1 / Math.sqrt(3.0 * config.hidden() / heads));
        int farthest = json.integer("max_relative_positions", -1) < 1
                ? config.positions()
                : ModelSettings.size(json, "max_relative_positions");
        int buckets = json.integer("position_buckets", -1) < 1 ? 0 : ModelSettings.size(json, "position_buckets");
        int span = buckets == 0 ? farthest : buckets;
        table = weights.table("rel_embd", 2L * span, config.hidden());
        norm = weights.layerNorm("rel_embd_norm", config.hidden(), config.epsilon());
        IntUnaryOperator row = distance ->
                Math.clamp(span + (buckets == 0 ? distance : bucket(distance, buckets / 2, farthest)), 0, 2 * span - 1);
        toKeys = rows(distance -> row.applyAsInt(-distance));
        toQueries = rows(row);
    }

    private Tensor rows(IntUnaryOperator row) {
        return Tensor.copyOf(IntStream.range(-maxTokens, maxTokens).map(row).toArray(), 2L * maxTokens);
    }

    /** Distances beyond {@code exact} share buckets on a log scale. The borders lie where PyTorch's floats put them. */
    private static long bucket(int distance, int exact, int farthest) {
        if (Math.abs(distance) <= exact) {
            return distance;
        }
        float share = (float) StrictMath.log((float) Math.abs(distance) / exact)
                / (float) StrictMath.log((float) (farthest - 1) / exact);
        return Integer.signum(distance) * (exact + (long) (int) Math.ceil(share * (exact - 1)));
    }

    /** Returns the options of a layer that has these projections, and has made {@code q} and {@code k} with them. */
    Attention options(Ops ops, PackedTexts texts, Projection query, Projection key, Tensor q, Tensor k) {
        Tensor distances = norm.apply(ops, ops.convert(table, ElementType.F32));
        Tensor fromQueries = products(ops, texts, q, key.apply(ops, distances), toKeys);
        Tensor fromKeys = products(ops, texts, k, query.apply(ops, distances), toQueries);
        return Attention.plain().withScale(scale).withMask(ops.add(fromQueries, fromKeys.transpose(2, 3)));
    }

    /** Returns {@code [texts, heads, n, n]}: each token's product with the projected distance from it to each other token. */
    private Tensor products(Ops ops, PackedTexts texts, Tensor tokens, Tensor projected, Tensor rows) {
        Dim n = texts.longest();
        Dim both = n.times(2);
        Dim count = texts.lengths().dim(0);
        Tensor scaled = ops.multiply(projected, Tensor.copyOf(new float[] {scale}, 1));
        Tensor near = ops.embedding(scaled, rows.slice(0, Dim.of(maxTokens).minus(n), n.plus(maxTokens)));
        Tensor byDistance = ops.matmul(
                texts.grid(ops, PackedTexts.split(tokens, heads)),
                PackedTexts.split(near, heads).transpose(0, 1).transpose(1, 2));
        // Token i has token j in column n + j - i. Rows that are one shorter bring that to column j, and nothing is
        // moved.
        return byDistance
                .reshape(List.of(count, Dim.of(heads), n.times(both)))
                .slice(2, n, n.times(both))
                .reshape(List.of(count, Dim.of(heads), n, both.plus(-1)))
                .slice(3, Dim.of(0), n);
    }
}
