package dev.isomer.tensor.stablehlo;

import dev.isomer.compiler.ElementType;
import dev.isomer.tensor.memory.TensorBuffer;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Writes each constant once. StableHLO has no strides, so a view becomes its elements in the order of memory, then a transpose,
 * then a broadcast.
 */
public final class HloConstants {
    /** Evenly spaced elements. */
    private record Run(long count, long stride) {}

    /** Some of a buffer's elements in the order of memory. The outermost run is first. */
    private record Region(TensorBuffer buffer, ElementType type, Size offset, List<Run> runs) {}

    private final HloFunction body;
    private final Map<Object, HloValue> written = new HashMap<>();

    HloConstants(HloFunction body) {
        this.body = body;
    }

    /** Returns the function that they are written to. */
    public HloFunction body() {
        return body;
    }

    /** Returns the constant that {@code key} stands for, whose elements are those of {@code parts}, one after another. */
    public HloValue joined(Object key, List<View> parts, ElementType type, long... shape) {
        return written.computeIfAbsent(key, _ -> body.constant(parts, type, shape));
    }

    HloValue of(View view) {
        if (view.size() == 0) {
            return body.constant(List.of(), view.type(), view.shape());
        }
        List<Integer> moving = IntStream.range(0, view.rank())
                .filter(d -> view.shape(d) > 1 && view.step(d).value() > 0)
                .boxed()
                .toList();
        List<Integer> outerFirst = new ArrayList<>(moving);
        outerFirst.sort(Comparator.comparingLong(d -> -view.step(d).value()));
        int[] sources = IntStream.range(0, view.rank()).toArray();
        long[] shape = new long[view.rank()];
        long[] strides = new long[view.rank()];
        Arrays.fill(shape, 1);
        for (int i = 0; i < moving.size(); i++) {
            shape[moving.get(i)] = view.shape(outerFirst.get(i));
            strides[moving.get(i)] = view.step(outerFirst.get(i)).value();
            sources[outerFirst.get(i)] = moving.get(i);
        }
        View ordered = view.restrided(Shapes.of(shape), Shapes.of(strides));
        Region region = new Region(view.buffer(), view.type(), view.offset(), runs(ordered));
        HloValue elements = written.computeIfAbsent(region, _ -> body.constant(List.of(ordered), view.type(), shape));
        return elements.reshape(shape).transpose(sources).broadcastTo(view.shape());
    }

    private static List<Run> runs(View ordered) {
        List<Run> runs = new ArrayList<>();
        for (int d = 0; d < ordered.rank(); d++) {
            long count = ordered.shape(d);
            if (count > 1) {
                boolean joins = !runs.isEmpty()
                        && runs.getLast().stride() == count * ordered.step(d).value();
                runs.add(new Run(
                        joins ? runs.removeLast().count() * count : count,
                        ordered.step(d).value()));
            }
        }
        return runs.isEmpty() ? List.of(new Run(1, 1)) : runs;
    }
}
