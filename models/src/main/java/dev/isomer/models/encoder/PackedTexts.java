package dev.isomer.models.encoder;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.Attention;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/**
 * A step's texts inside a graph. Their tokens lie end to end, so only attention knows where a text stops. It works on a
 * grid with a row for each text: {@code cells} names the token in each cell, and {@code homes} each token's cell.
 */
record PackedTexts(
        Tensor ids, Tensor types, Tensor positions, Tensor starts, Tensor lengths, Tensor cells, Tensor homes) {
    /** Short texts may leave so many cells empty, since a step of their own would cost more. */
    private static final int SPARE_CELLS = 256;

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
        Dim rows = Dim.upTo("tokens", tokens);
        return HeadGraph.inputs("encode", texts)
                .input("ids", ElementType.I32, rows)
                .input("types", ElementType.I32, rows)
                .input("positions", ElementType.I32, rows)
                .input("homes", ElementType.I32, rows)
                .input("cells", ElementType.I32, Dim.upTo("cells", columns * texts));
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

    /** Lets each token attend to those of its own text. The operands and the result have a row for each token. */
    Tensor attend(Ops ops, Tensor q, Tensor k, Tensor v, int heads, Attention options) {
        Dim count = cells.dim(0);
        boolean full = count.isEqualTo(ids.dim(0));
        UnaryOperator<Tensor> grid = rows -> (full ? rows : ops.embedding(rows, cells))
                .reshape(List.of(
                        lengths.dim(0), longest(), Dim.of(heads), rows.dim(1).div(heads)))
                .transpose(1, 2);
        Tensor seen = ops.attention(grid.apply(q), grid.apply(k), grid.apply(v), options.withLengths(lengths));
        Tensor rows = seen.transpose(1, 2).reshape(List.of(count, v.dim(1)));
        return full ? rows : ops.embedding(rows, homes);
    }
}
