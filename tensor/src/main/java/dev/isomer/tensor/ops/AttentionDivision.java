package dev.isomer.tensor.ops;

import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.launch.Backend;

/** The ways in which attention is divided among workers, and the loop schedule of each. */
enum AttentionDivision {
    /** Each worker takes a tile of many queries, and packs keys and values as it meets them. */
    QUERY_TILES,
    /** Each worker takes one query of one KV head, and reads keys and values where they lie. */
    HEADS,
    /** As {@link #HEADS}, where those are too few: every stage is computed whole, divided by blocks of keys. */
    KEY_BLOCKS;

    /** The keys that are packed or prefetched together: a page of the cache. */
    private static final int KEYS = PagedCache.PAGE;

    /** The rows of scores that a worker holds. */
    private static final int ROWS = 66;

    static AttentionDivision of(long heads, long queries, long keys, int workers) {
        if (queries > 3) {
            return QUERY_TILES;
        }
        long tasks = heads * queries;
        boolean enough = tasks % workers == 0 || tasks >= 8L * workers;
        return enough || keys < 512 ? HEADS : KEY_BLOCKS;
    }

    LoopSchedule schedule(AttentionRecipe recipe, LoopSchedule plain, Backend target) {
        return switch (this) {
            case QUERY_TILES -> queryTiles(recipe, plain, target);
            case HEADS -> {
                LoopSchedule loops = sumsInPlace(recipe, plain.reorder("q", "g").parallel("q"), target, "");
                loops = softmax(Rows.place(loops, target, "total", "q", "g", 1), target, "q", "g", 1);
                yield scoresInPlace(recipe, loops.computeAt("scores", "q"), target);
            }
            case KEY_BLOCKS -> {
                Tile strip = Tile.strip(target);
                LoopSchedule loops = Rows.place(strip.across(plain, "e").parallel("q"), target, "total", "q", "g", 1);
                loops = sumsInPlace(recipe, loops, target, "parts.").parallel("parts.key_block");
                loops = strip.across(loops, "weights.key").parallel("weights.q");
                loops = Rows.place(loops, target, "peak", "weights.q", "g", 1);
                yield scoresInPlace(recipe, loops, target).parallel("scores.key_tile");
            }
        };
    }

    private static LoopSchedule softmax(LoopSchedule loops, Backend target, String loop, String rowAxis, int jam) {
        LoopSchedule weights = Tile.strip(target).across(loops.computeAt("weights", loop), "weights.key");
        return Rows.place(weights, target, "peak", loop, rowAxis, jam);
    }

    private static int unrolled(Backend target, int factor) {
        return target.registers() >= 16 ? factor : 1;
    }

    /** Returns the query heads of a group that share a tile, in even shares of at most {@code most}. */
    private static int heads(AttentionRecipe recipe, int most) {
        return (int) Math.ceilDiv(recipe.group(), Math.ceilDiv(recipe.group(), most));
    }

    private static LoopSchedule scoresInPlace(AttentionRecipe recipe, LoopSchedule loops, Backend target) {
        boolean transposed = recipe.keys().runsAlong(-1);
        Tile tile = Tile.of(target, heads(recipe, Tile.product(target).rows()), transposed ? target.lanes() : KEYS);
        LoopSchedule tiled = tile.across(loops.tile("scores.key", KEYS), "scores.key_lane")
                .reorder("scores.key_tile", "scores.q", "scores.key_lane_tile", "scores.g", "scores.key_lane_lane")
                .unroll("scores.g", tile.rows())
                .unroll("scores.d", unrolled(target, transposed ? 16 : 2));
        return recipe.paged() ? tiled.prefetch("k", "scores.d", 32) : tiled.prefetch("k", "scores.key_lane_tile", 1);
    }

    private static LoopSchedule sumsInPlace(AttentionRecipe recipe, LoopSchedule loops, Backend target, String stage) {
        Tile tile = Tile.of(target, heads(recipe, Tile.product(target).rows()), recipe.valueDim());
        return tile.across(loops, stage + "e")
                .unroll(stage + "g", tile.rows())
                .tile(stage + "key", KEYS)
                .prefetch("v", stage + "key_lane", 16);
    }

    private static LoopSchedule queryTiles(AttentionRecipe recipe, LoopSchedule plain, Backend target) {
        Tile tile = Tile.product(target);
        int heads = tile.rows();
        while (recipe.group() % heads != 0 || tile.rows() % heads != 0) {
            heads--;
        }
        int queries = tile.rows() / heads;
        LoopSchedule loops = tile.across(plain, "e")
                .tile("q", Math.ceilDiv(Math.ceilDiv(ROWS, recipe.group()), queries) * queries)
                .reorder("q_tile", "key_block", "e_tile", "g", "q_lane", "e_lane")
                .parallel("q_tile")
                .unroll("g", heads)
                .unroll("q_lane", queries)
                .unroll("key", unrolled(target, 4));
        loops = loops.pack("v", "e_tile", "key", "e_lane")
                .computeAt("v_packed", "key_block")
                .prefetch("v", "key_block", 1);
        loops = softmax(Rows.place(loops, target, "total", "q_tile", "q", 4), target, "q_tile", "q", 4);
        return tile.across(loops.computeAt("scores", "q_tile").tile("scores.key", KEYS), "scores.key_lane")
                .reorder("scores.key_tile", "scores.key_lane_tile", "scores.g", "scores.q", "scores.key_lane_lane")
                .unroll("scores.g", heads)
                .unroll("scores.q", queries)
                .unroll("scores.d", unrolled(target, 4))
                .pack("k", "scores.key_lane_tile", "scores.d", "scores.key_lane_lane")
                .computeAt("scores_k_packed", "scores.key_tile")
                .prefetch("k", "scores.key_tile", 1);
    }
}
