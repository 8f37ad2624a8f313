package dev.isomer.models.encoder;

import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.tensor.Attention;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Attention in which a token sees only its neighbours, for all the layers of one step.
 *
 * <p>Each text is cut into tiles of queries, and a tile gets only the keys that they can see, so the cost follows the window.
 * Tiles count from a text's start, so its bits do not depend on the other texts. The keys of the first tiles start at the
 * text's start too, so a text that fits in the window has the bits of plain attention, which a step of such texts uses.
 */
final class SlidingWindow implements Reach {
    private static final int LEAST_TILE = 16;

    /** The token of each tile's queries and keys, which of those see each other, and each token's place among the queries. */
    private record Tiles(Tensor queries, Tensor keys, Tensor mask, Tensor homes) {}

    private final PackedTexts texts;
    private final boolean causal;
    private final @Nullable Tiles tiles;

    /** A token sees itself, and {@code radius} tokens before it and, unless attention is causal, after it. */
    SlidingWindow(Ops ops, PackedTexts texts, int radius, boolean causal) {
        this.texts = texts;
        this.causal = causal;
        this.tiles = texts.longest().isAtMost(Dim.of(radius + 1)) ? null : tiles(ops, radius, causal ? 0 : radius);
    }

    private Tiles tiles(Ops ops, int before, int after) {
        // Larger tiles compute more scores that are masked, and smaller ones copy each key more often.
        int size = Math.max(LEAST_TILE, (before + after) / 4);
        Dim each = texts.longest().plus(size - 1).div(size);
        Dim count = texts.lengths().dim(0).times(each);
        Dim width = texts.longest().min(Dim.of(before + size + after));

        // The dimensions are the text, the tile, the query and the key.
        Tensor start = texts.starts().unsqueeze(1, 2, 3);
        Tensor length = texts.lengths().unsqueeze(1, 2, 3);
        Tensor tile = ops.arange(each).unsqueeze(1, 2);
        Tensor query = ops.map(
                "query",
                List.of(tile, ops.arange(Dim.of(size)).unsqueeze(1)),
                v -> v.get(0).mul(size).add(v.get(1)));
        Tensor key = ops.map(
                "key",
                List.of(tile, ops.arange(width)),
                v -> v.get(0).mul(size).sub(before).max(0).add(v.get(1)));
        Tensor mask = ops.map("visible", List.of(query, key, length), v -> {
            Expr ahead = v.get(1).sub(v.get(0));
            Expr near = ahead.ge(Expr.of(-before)).and(ahead.le(Expr.of(after)));
            return select(near.and(v.get(1).lt(v.get(2))), Expr.of(1), Expr.of(0));
        });
        Tensor rowsEach = ops.convert(ops.vectorOf(List.of(each.times(size))), ElementType.I32);
        return new Tiles(
                tokens(ops, query, start, length).reshape(List.of(count, Dim.of(size))),
                tokens(ops, key, start, length).reshape(List.of(count, width)),
                mask.reshape(List.of(count, Dim.of(1), Dim.of(size), width)),
                ops.add(ops.multiply(texts.owners(ops), rowsEach), texts.positions()));
    }

    /** The places past a text's end repeat its last token. */
    private static Tensor tokens(Ops ops, Tensor places, Tensor start, Tensor length) {
        return ops.map(
                "token",
                List.of(places, start, length),
                v -> v.get(0).min(v.get(2).sub(1)).add(v.get(1)));
    }

    @Override
    public Tensor attend(Ops ops, Tensor q, Tensor k, Tensor v, Attention options) {
        if (tiles == null) {
            return texts.attend(ops, q, k, v, options.withCausal(causal));
        }
        Tensor seen = ops.attention(
                tiled(ops, q, tiles.queries()),
                tiled(ops, k, tiles.keys()),
                tiled(ops, v, tiles.keys()),
                options.withCausal(false).withMask(tiles.mask()));
        Tensor rows = seen.transpose(1, 2)
                .reshape(List.of(seen.dim(0).times(seen.dim(2)), seen.dim(1).times(seen.dim(3))));
        return ops.embedding(rows, tiles.homes());
    }

    private static Tensor tiled(Ops ops, Tensor heads, Tensor tokens) {
        return ops.embedding(PackedTexts.joined(heads), tokens)
                .reshape(List.of(tokens.dim(0), tokens.dim(1), heads.dim(1), heads.dim(2)))
                .transpose(1, 2);
    }
}
