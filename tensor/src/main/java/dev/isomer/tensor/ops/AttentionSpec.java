package dev.isomer.tensor.ops;

import static dev.isomer.compiler.Expr.fma;
import static dev.isomer.compiler.Expr.select;
import static dev.isomer.compiler.Reductions.BLOCK;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Functions;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Param;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.KvCache;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.kernel.Layout;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The one attention algorithm: scores, their exact maximum, {@code exp}, the denominator, and the weighted sum of the
 * values, each in an order fixed by the keys' absolute positions.
 *
 * <p>A row is a batch {@code b}, a KV head {@code h}, a member {@code g} of the group of query heads that share it, and a
 * query {@code q}. Keys and values are {@code [b, h, key, dim]}; or, when paged, {@code [page, slot, h, dim]} behind a page
 * table for each {@code b}, with each query's position given as data.
 *
 * <p>With a window, the axis of keys covers only the pages that the step's queries can see.
 *
 * @param sinks {@code [h, g]}, if it has them
 * @param heads the KV heads, or 0 if only a call can tell
 * @param ragged whether each {@code b} has only as many keys as an input says
 * @param window when paged, the most keys that a query sees, its own included; 0 for all
 */
record AttentionSpec(
        Layout queries,
        Layout keys,
        Layout values,
        @Nullable Layout mask,
        @Nullable Layout sinks,
        Layout output,
        long heads,
        long group,
        long dim,
        long valueDim,
        boolean causal,
        boolean ragged,
        boolean paged,
        long window)
        implements KernelSpec {

    @Override
    public Algorithm algorithm() {
        return form(false);
    }

    /** With the sums over blocks of keys as a stage, a few queries can be divided among many workers. */
    @Override
    public List<Algorithm> forms() {
        return List.of(form(false), form(true));
    }

    private Algorithm form(boolean partsStaged) {
        Axis b = Axis.dynamic("b");
        Axis h = heads > 0 ? Axis.of("h", heads) : Axis.dynamic("h");
        Axis g = Axis.of("g", group);
        Axis q = Axis.dynamic("q");
        Axis d = Axis.of("d", dim);
        Axis e = Axis.of("e", valueDim);
        Axis used = Axis.dynamic("used");
        Axis entry = window > 0 ? Axis.of("entry", pagesSeen(used, q)) : used;
        Axis key = paged ? Axis.of("key", entry.extent().mul(KvCache.PAGE)) : Axis.dynamic("key");
        List<Axis> row = List.of(b, h, g, q);
        List<Axis> pair = List.of(b, h, g, q, key);

        Expr end = causal ? key.extent().sub(q.extent()).add(q).add(1) : key.extent();
        if (ragged) {
            end = end.min(Input.i32("lengths", b).at(b));
        }
        Expr start = null;
        Expr skipped = null;
        Expr k;
        Expr v;
        if (paged) {
            // The keys are counted to the end of their last page. The first bound is one that regions can use.
            Input positions = Input.i32("positions", b, q);
            Expr seen = positions.at(b, q).add(1);
            Input table = Input.i32("table", b, used);
            Expr page = table.at(b, key.div(KvCache.PAGE));
            if (window > 0) {
                Expr passed = positions.at(b, 0).sub((int) window - 1).max(0).div(KvCache.PAGE);
                // As a stage, it keeps this arithmetic out of the loops over keys.
                page = Stage.of("visible", List.of(b, entry), table.at(b, entry.add(passed)))
                        .at(b, key.div(KvCache.PAGE));
                skipped = passed.mul(KvCache.PAGE);
                seen = seen.sub(skipped);
                start = seen.sub((int) window);
            }
            end = end.min(seen);
            Axis pages = Axis.dynamic("pages");
            Axis slot = Axis.of("slot", KvCache.PAGE);
            k = keys.input("k", List.of(pages, slot, h, d)).at(page, key.mod(KvCache.PAGE), h, d);
            v = values.input("v", List.of(pages, slot, h, e)).at(page, key.mod(KvCache.PAGE), h, e);
        } else {
            k = keys.input("k", List.of(b, h, key, d)).at(b, h, key, d);
            v = values.input("v", List.of(b, h, key, e)).at(b, h, key, e);
        }

        Expr zero = Expr.of(0f);
        Expr hidden = Expr.of(Float.NEGATIVE_INFINITY);
        Expr query = queries.input("x", List.of(b, h, g, q, d)).at(b, h, g, q, d);
        Expr scaled = Range.of(d).fold(zero, sum -> fma(query, k, sum)).mul(Param.f32("scale"));
        Expr bias = mask == null
                ? null
                : mask.input("mask", pair).at(b, h, g, mask.strides().get(3) == 0 ? Expr.of(0) : q, key);
        Expr live = bias == null ? null : bias.ne(bias.isFloat() ? hidden : Expr.of(0));
        if (bias != null && live != null) {
            scaled = select(live, bias.isFloat() ? scaled.add(bias) : scaled, hidden);
        }

        if (start != null) {
            scaled = select(key.ge(start), scaled, hidden);
        }
        RowReductions rows = new RowReductions(row, key, end);
        Expr score = Stage.of("scores", pair, scaled).at(b, h, g, q, key);
        Expr sink = sinks == null ? null : sinks.input("sinks", List.of(h, g)).at(h, g);
        Expr highest = rows.peak("peak", score);
        Expr peak = rows.once("peak", sink == null ? highest : highest.max(sink));
        Expr weight =
                Stage.of("weights", pair, Functions.softmaxExp(score.sub(peak))).at(b, h, g, q, key);
        Expr ofKeys = rows.sum("total", blocks(skipped, key, RowReductions.BLOCK), sum -> sum.add(weight));
        Expr total = rows.once("total", sink == null ? ofKeys : ofKeys.add(Functions.softmaxExp(sink.sub(peak))));

        SumBlocks ofValues = blocks(skipped, key, BLOCK);
        Axis block = ofValues.axis();
        Expr first = ofValues.from();
        // A masked key weighs exactly 0, so with a value of 0 it changes at most the sign of a zero, which the sum over
        // blocks loses. That is as good as skipping it, and rows with the same mask share the choice.
        Expr seenValue = live == null ? v : select(live, v, zero);
        Expr inBlock = Range.of(
                        key,
                        start == null ? first : first.max(start),
                        ofValues.to().min(end))
                .fold(zero, sum -> fma(weight, seenValue, sum));
        Expr part = partsStaged
                ? Stage.of("parts", List.of(b, h, block, g, q, e), inBlock).at(b, h, block, g, q, e)
                : inBlock;
        // A block past a row's end adds +0 to a sum that is never −0, so the blocks after it change nothing.
        Expr sum = Range.of(block).fold(zero, blocks -> blocks.add(part));
        Stage y = Stage.of("y", List.of(b, h, g, q, e), RowReductions.share(sum, total));
        return Algorithm.of("attention", y.strided(output.strideArray()));
    }

    /** A window and a step's queries span {@code window + queries − 1} keys, which may start at the last slot of a page. */
    private Expr pagesSeen(Axis table, Axis queries) {
        int page = KvCache.PAGE;
        Expr rest = queries.extent().add((int) (window % page) + page - 3).div(page);
        return table.extent().min(rest.add((int) (window / page) + 1));
    }

    private static SumBlocks blocks(@Nullable Expr skipped, Axis key, int size) {
        return skipped == null ? SumBlocks.of(key, size) : SumBlocks.after(skipped, key, size);
    }

    @Override
    public Map<String, String> dimensions() {
        return Map.of("batch", "b", "heads", "h");
    }
}
