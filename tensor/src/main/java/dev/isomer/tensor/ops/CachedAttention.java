package dev.isomer.tensor.ops;

import static dev.isomer.tensor.KvCache.PAGE;
import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.tensor.KvCache;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.kernel.Site;
import dev.isomer.tensor.memory.TensorType;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.sizes.Shapes;
import dev.isomer.tensor.sizes.Size;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Writes a step's keys and values to a {@link KvCache}, and attends its queries to their sequences. It reads its own keys and
 * values back at the cache's precision, so it does not matter where a step begins. Its inputs are the queries, the keys and the
 * values, then the cache's tensors, and the sinks if it has them.
 *
 * @param rotation what it first applies to the queries and the keys, if anything. The cosines and sines are then its last inputs
 */
public record CachedAttention(
        PagedAttention reading, @Nullable Rope rotation) implements TensorOp.Single {
    private static final int PAGES = 3;
    private static final int SLOTS = 6;
    private static final int SINKS = 7;

    static List<Tensor> inputs(Tensor queries, Tensor keys, Tensor values, KvCache cache) {
        List<Tensor> inputs = new ArrayList<>(List.of(queries, keys, values));
        inputs.addAll(cache.tensors());
        if (inputs.size() <= SLOTS) {
            throw invalid("attention cannot write keys and values to a cache that has no slots");
        }
        cache.sinks().ifPresent(inputs::add);
        return inputs;
    }

    public CachedAttention rotating(Rope rope) {
        return new CachedAttention(reading, rope);
    }

    @Override
    public String name() {
        return "attention";
    }

    @Override
    public String attributes() {
        return reading.attributes() + (rotation == null ? "" : " with rope");
    }

    @Override
    public List<Integer> writes() {
        return List.of(PAGES);
    }

    @Override
    public TensorType result(List<TensorType> inputs) {
        TensorType q = inputs.get(0);
        TensorType k = inputs.get(1);
        TensorType pages = inputs.get(PAGES);
        ShapeRules.requireFloats("attention", q, k, inputs.get(2), pages);
        boolean fit = q.rank() == 3
                && k.rank() == 3
                && Shapes.equal(k.shape(), inputs.get(2).shape())
                && q.dim(0).isEqualTo(k.dim(0))
                && q.dim(2).isEqualTo(k.dim(2))
                && k.dim(1).value() > 0
                && q.dim(1).value() % k.dim(1).value() == 0;
        if (!fit) {
            throw invalid(
                    "attention with a cache takes queries [tokens, heads, dim], and keys and values [tokens, kvHeads, dim],"
                            + " where kvHeads divides heads, but got " + q + ", " + k + " and " + inputs.get(2));
        }
        Size row = k.dim(1).times(k.dim(2)).times(2 * PAGE);
        if (pages.rank() != 2 || !pages.dim(1).isEqualTo(row)) {
            throw invalid("a cache of " + k + " needs pages [pages, " + row.example() + "], but got " + pages);
        }
        PagedAttention.checkForEachToken(q, inputs.get(SLOTS));
        return reading.result(read(q, inputs));
    }

    /** Returns the inputs of {@link #reading}. */
    private <T> List<T> read(T queries, List<T> inputs) {
        List<T> read = new ArrayList<>(List.of(queries));
        read.addAll(inputs.subList(PAGES, SLOTS));
        if (reading.withSinks()) {
            read.add(inputs.get(SINKS));
        }
        return read;
    }

    @Override
    public View lower(Site site, List<View> inputs, TensorType result) {
        View keys = PagedAttention.part(inputs.get(PAGES), result.dim(2).value(), true);
        View values = PagedAttention.part(inputs.get(PAGES), result.dim(2).value(), false);
        View slots = site.dense(inputs.get(SLOTS));
        View queries = inputs.getFirst();
        if (rotation == null) {
            site.intermediates().submit(CacheWrites.write(inputs.get(1), keys, slots));
            site.intermediates().submit(CacheWrites.write(inputs.get(2), values, slots));
        } else {
            List<View> angles = inputs.subList(inputs.size() - 2, inputs.size());
            queries = site.intermediates()
                    .submit(CacheWrites.rotating(
                            site, rotation, inputs.subList(0, PAGES), List.of(keys, values), slots, angles));
        }
        return reading.lower(site, read(queries, inputs), result);
    }
}
