package dev.isomer.models.encoder;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Stage;
import dev.isomer.models.weights.TokenTable;
import dev.isomer.tensor.Attention;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.PadMode;
import dev.isomer.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A step's texts inside a graph. Their tokens lie end to end, so only attention knows where a text stops. It works on a
 * grid with a row for each text: {@code cells} names the token in each cell, and {@code homes} each token's cell.
 */
record PackedTexts(
        Tensor ids, Tensor types, Tensor positions, Tensor starts, Tensor lengths, Tensor cells, Tensor homes)
        implements Reach {
    /** Short texts may leave so many cells empty, since a step of their own would cost more. */
    private static final int SPARE_CELLS = 256;

    private static final int ROUND_ROWS = 32;

    PackedTexts(Graph.Scope graph) {
        this(
                graph.input("ids"),
                graph.input("types"),
                graph.input("positions"),
                graph.input("starts"),
                graph.input("lengths"),
                graph.input("cells"),
                graph.input("homes"));
    }

    /** Returns the most cells in the grid of so many tokens. */
    static int mostCells(int tokens) {
        return tokens + tokens / 8 + SPARE_CELLS;
    }

    /** Declares the inputs of steps with up to so many texts and tokens, none of them longer than {@code longest}. */
    static Graph.Builder inputs(int texts, int tokens, int longest) {
        long columns = Math.min(longest, Math.ceilDiv(mostCells(tokens), texts));
        // With no bounds the workspace grows with the texts, and short ones do not pay for a model's long limit.
        boolean bounded = longest <= StepLimits.LEAST_TOKENS;
        Dim rows = bounded ? Dim.upTo("tokens", tokens) : Dim.named("tokens");
        return HeadGraph.inputs("encode", texts)
                .input("ids", ElementType.I32, rows)
                .input("types", ElementType.I32, rows)
                .input("positions", ElementType.I32, rows)
                .input("homes", ElementType.I32, rows)
                .input("cells", ElementType.I32, bounded ? Dim.upTo("cells", columns * texts) : Dim.named("cells"));
    }

    /** Returns those inputs for a step. The cells past a text's end repeat its last token, and no result reads them. */
    static Map<String, Tensor> inputs(Step step, EncoderConfig config) {
        int[] ids = step.ids();
        int[] positions = new int[ids.length];
        int[] homes = new int[ids.length];
        int[] cells = new int[step.size() * step.longest()];
        int token = 0;
        int row = 0;
        for (Tokens tokens : step.texts()) {
            int[] text = tokens.ids;
            System.arraycopy(config.positions(text), 0, positions, token, text.length);
            for (int i = 0; i < text.length; i++, token++) {
                homes[token] = row + i;
                cells[row + i] = token;
            }
            Arrays.fill(cells, row + text.length, row + step.longest(), token - 1);
            row += step.longest();
        }
        return Map.of(
                "ids", Tensor.wrap(ids, ids.length),
                "types", Tensor.wrap(step.types(), ids.length),
                "positions", Tensor.wrap(positions, ids.length),
                "homes", Tensor.wrap(homes, ids.length),
                "cells", Tensor.wrap(cells, cells.length));
    }

    Dim longest() {
        return cells.dim(0).div(lengths.dim(0));
    }

    /** Returns the row of each text's first token. */
    Tensor first(Ops ops, Tensor rows) {
        return ops.embedding(rows, starts);
    }

    /**
     * Returns those rows, and then copies of the last up to a round number. Products of few rows have a kernel for nearly each
     * count, and compiling those would cost more than the copies do.
     */
    Tensor firstPadded(Ops ops, Tensor rows) {
        Dim texts = starts.dim(0);
        Dim padded =
                texts.plus(ROUND_ROWS - 1).div(ROUND_ROWS).times(ROUND_ROWS).min(ids.dim(0));
        return ops.embedding(rows, ops.pad(starts, List.of(Dim.of(0)), List.of(padded.minus(texts)), PadMode.EDGE));
    }

    /** Drops the copies again. */
    Tensor unpadded(Ops ops, Tensor rows) {
        return ops.slice(rows, 0, Dim.of(0), starts.dim(0), 1);
    }

    /** Returns the row of each text's last token. */
    Tensor last(Ops ops, Tensor rows) {
        return ops.embedding(
                rows,
                ops.map(
                        "last",
                        List.of(starts, lengths),
                        v -> v.get(0).add(v.get(1)).sub(1)));
    }

    /** Returns the mean of each text's rows, which are added in order. */
    Tensor mean(Graph.Scope ops, Tensor rows) {
        Axis text = Axis.dynamic("text");
        Axis token = Axis.dynamic("token");
        Axis c = Axis.of("c", rows.shape(1));
        Expr start = Input.i32("starts", text).at(text);
        Expr length = Input.i32("lengths", text).at(text);
        Expr value = Input.f32("x", token, c).at(token, c);
        Expr sum = Range.of(token, start, start.add(length)).fold(Expr.of(0f), total -> total.add(value));
        Algorithm mean = Algorithm.of("mean", Stage.of("y", List.of(text, c), sum.div(length.toFloat())));
        return Objects.requireNonNull(ops.apply(mean, Map.of("x", rows, "starts", starts, "lengths", lengths), Map.of())
                .get("y"));
    }

    /** Returns the number of each token's text. */
    Tensor owners(Ops ops) {
        return ops.divide(homes, ops.convert(ops.vectorOf(List.of(longest())), ElementType.I32));
    }

    /** Returns each token's row of {@code words}, plus that of its type if the model has {@code segments}. */
    Tensor embed(Ops ops, TokenTable words, @Nullable Tensor segments) {
        Tensor x = words.rows(ops, ids);
        // A model with one segment reads no type ids, whatever its tokenizer gives.
        return segments == null ? x : ops.add(x, segments.shape(0) == 1 ? segments : ops.embedding(segments, types));
    }

    /** Views {@code [tokens, heads, dim]} as a row for each token. */
    static Tensor joined(Tensor heads) {
        return heads.reshape(List.of(heads.dim(0), heads.dim(1).times(heads.dim(2))));
    }

    /** Lets each token attend to those of its own text. The operands and the result have a row for each token. */
    Tensor attend(Ops ops, Tensor q, Tensor k, Tensor v, int heads, Attention options) {
        return attend(ops, split(q, heads), split(k, heads), split(v, heads), options);
    }

    /** Views a row for each token as {@code [tokens, heads, dim]}. */
    static Tensor split(Tensor rows, int heads) {
        return rows.reshape(List.of(rows.dim(0), Dim.of(heads), rows.dim(1).div(heads)));
    }

    @Override
    public Tensor attend(Ops ops, Tensor q, Tensor k, Tensor v, Attention options) {
        Tensor seen = ops.attention(grid(ops, q), grid(ops, k), grid(ops, v), options.withLengths(lengths));
        Tensor rows =
                seen.transpose(1, 2).reshape(List.of(cells.dim(0), q.dim(1).times(v.dim(2))));
        return fillsGrid() ? rows : ops.embedding(rows, homes);
    }

    /** Returns {@code [tokens, heads, dim]} as {@code [texts, heads, longest, dim]}. */
    Tensor grid(Ops ops, Tensor heads) {
        return (fillsGrid() ? heads : ops.embedding(joined(heads), cells))
                .reshape(List.of(lengths.dim(0), longest(), heads.dim(1), heads.dim(2)))
                .transpose(1, 2);
    }

    private boolean fillsGrid() {
        return cells.dim(0).isEqualTo(ids.dim(0));
    }
}
