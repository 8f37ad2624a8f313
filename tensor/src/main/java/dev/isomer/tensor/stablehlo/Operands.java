package dev.isomer.tensor.stablehlo;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.engine.PackedWeights;
import dev.isomer.tensor.engine.Place;
import dev.isomer.tensor.engine.View;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;

/**
 * Turns views into values. StableHLO has no strides, so a view becomes its elements in the order of memory, then a
 * transpose, then a broadcast.
 */
final class Operands {
    /** Evenly spaced elements. */
    private record Run(long count, long stride) {}

    /** Some of a place's elements in the order of memory. The outermost run is first. */
    private record Region(Place place, ElementType type, long offset, List<Run> runs) {}

    private final Body body;
    private final Map<Place, Value> computed = new HashMap<>();
    private final Map<Region, Value> constants = new HashMap<>();
    private final Map<PackedWeights, Value> matrices = new HashMap<>();

    Operands(Body body) {
        this.body = body;
    }

    /** Sets the value of a traced tensor, which is row-major and fills its place. */
    void define(View result, Value value) {
        computed.put(result.place(), value);
    }

    /** Returns packed weights as a plain {@code [outputs, inputs]}. */
    Value of(PackedWeights weights) {
        return matrices.computeIfAbsent(weights, _ -> {
            View panels = weights.panels().transpose(1, 2);
            List<View> parts = new ArrayList<>();
            for (long panel = 0; panel < panels.shape(0); panel++) {
                long rows = Math.min(panels.shape(1), weights.outputs() - panel * panels.shape(1));
                parts.add(panels.slice(0, panel, panel + 1).slice(1, 0, rows));
            }
            return body.constant(parts, weights.type(), new long[] {weights.outputs(), weights.inputs()});
        });
    }

    Value of(View view) {
        if (view.size() == 0) {
            return body.constant(List.of(), view.type(), view.shape());
        }
        List<Integer> moving = IntStream.range(0, view.rank())
                .filter(d -> view.shape(d) > 1 && view.stride(d) > 0)
                .boxed()
                .toList();
        List<Integer> outerFirst = new ArrayList<>(moving);
        outerFirst.sort(Comparator.comparingLong(d -> -view.stride(d)));
        int[] sources = IntStream.range(0, view.rank()).toArray();
        long[] shape = new long[view.rank()];
        long[] strides = new long[view.rank()];
        Arrays.fill(shape, 1);
        for (int i = 0; i < moving.size(); i++) {
            shape[moving.get(i)] = view.shape(outerFirst.get(i));
            strides[moving.get(i)] = view.stride(outerFirst.get(i));
            sources[outerFirst.get(i)] = moving.get(i);
        }
        View ordered = view.restrided(shape, strides);
        Region region = new Region(view.place(), view.type(), view.offset(), runs(ordered));
        Value elements = view.place().traced()
                ? cut(region)
                : constants.computeIfAbsent(region, _ -> body.constant(List.of(ordered), view.type(), shape));
        return elements.reshape(shape).transpose(sources).broadcastTo(view.shape());
    }

    private static List<Run> runs(View ordered) {
        List<Run> runs = new ArrayList<>();
        for (int d = 0; d < ordered.rank(); d++) {
            long count = ordered.shape(d);
            if (count > 1) {
                boolean joins = !runs.isEmpty() && runs.getLast().stride() == count * ordered.stride(d);
                runs.add(new Run(joins ? runs.removeLast().count() * count : count, ordered.stride(d)));
            }
        }
        return runs.isEmpty() ? List.of(new Run(1, 1)) : runs;
    }

    /** Each run but the last cuts the innermost dimension into rows as long as its stride, which hold the runs within. */
    private Value cut(Region region) {
        int bytes = region.type().bytes();
        Value value = Objects.requireNonNull(computed.get(region.place()))
                .reshape(region.place().bytes() / bytes);
        long offset = region.offset() / bytes;
        List<Run> runs = region.runs();
        for (int i = 0; i < runs.size() - 1; i++) {
            Run run = runs.get(i);
            long span = 1;
            for (Run inner : runs.subList(i + 1, runs.size())) {
                span += (inner.count() - 1) * inner.stride();
            }
            if (span > run.stride()) {
                throw new AssertionError("no view of a traced tensor overlaps itself, but this does: " + runs);
            }
            // Rows that start where the place's own rows do need no padding.
            long within = offset % run.stride() + span <= run.stride() ? offset % run.stride() : 0;
            long length = run.count() * run.stride();
            value = value.padTo(offset - within + length).slice(offset - within, length, 1);
            value = value.reshape(value.shapeEnding(1, run.count(), run.stride()));
            offset = within;
        }
        return value.slice(offset, runs.getLast().count(), runs.getLast().stride());
    }
}
