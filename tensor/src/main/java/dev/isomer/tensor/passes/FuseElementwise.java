package dev.isomer.tensor.passes;

import dev.isomer.tensor.Hints;
import dev.isomer.tensor.kernel.KernelCall;
import dev.isomer.tensor.kernel.PointwiseTerm;
import dev.isomer.tensor.kernel.ProductSpec;
import dev.isomer.tensor.memory.TensorBuffer;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.ops.Elementwise;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Moves elementwise work into the node that produces its operand, where nothing else reads that. Two like products of the same rows
 * that such work joins become one kernel.
 */
final class FuseElementwise {
    /** The most elementwise ops in one kernel. An operand that is used twice is counted twice. */
    private static final int MOST_OPS = 16;

    /**
     * A node as elementwise work after an optional other op, whose results are then the first operands.
     *
     * @param position where it stands among the nodes
     */
    private record Chain(
            KernelNode node,
            @Nullable KernelCall base,
            PointwiseTerm term,
            List<View> operands,
            View result,
            int position) {
        /** Returns how many operands the other op computes. */
        int computed() {
            return base == null ? 0 : base.spec() instanceof ProductSpec product && product.paired() ? 2 : 1;
        }
    }

    private final Map<TensorBuffer, Integer> readers = new HashMap<>();
    private final Map<TensorBuffer, Chain> producers = new HashMap<>();
    private final List<@Nullable KernelNode> nodes = new ArrayList<>();

    private final Hints hints;

    private FuseElementwise(KernelGraph graph, Hints hints) {
        this.hints = hints;
        graph.outputs().values().forEach(view -> readers.put(view.buffer(), 2));
        for (KernelNode node : graph.nodes()) {
            places(node).forEach(place -> readers.put(place, readers.getOrDefault(place, 0) + 1));
        }
    }

    static KernelGraph run(KernelGraph graph, Hints hints) {
        FuseElementwise fusion = new FuseElementwise(graph, hints);
        graph.nodes().forEach(fusion::add);
        List<KernelNode> nodes = new ArrayList<>();
        for (KernelNode node : fusion.nodes) {
            if (node != null) {
                nodes.add(node);
            }
        }
        return graph.with(nodes);
    }

    private void add(KernelNode node) {
        KernelCall call = node.call();
        if (call == null || node.writesState()) {
            // A fused producer runs later than it did, which it must not do across a change of what it reads.
            producers.clear();
            nodes.add(node);
            return;
        }
        View result = call.result();
        Chain chain = new Chain(node, call, PointwiseTerm.operand(0), List.of(result), result, nodes.size());
        KernelCall.Applied work = call.elementwise();
        if (work != null && !node.writesPart()) {
            chain = new Chain(node, null, work.term(), work.operands(), result, nodes.size());
            chain = absorbAll(chain);
        }
        if (!node.writesPart()) {
            producers.put(result.buffer(), chain);
        }
        nodes.add(chain.node());
    }

    /** Goes on while it can: a value that a chain reads by two ways has one reader once both are in the chain. */
    private Chain absorbAll(Chain consumer) {
        for (View operand : consumer.operands().reversed()) {
            Chain joined = absorb(consumer, producers.get(operand.buffer()));
            if (!joined.equals(consumer)) {
                return absorbAll(joined);
            }
        }
        return consumer;
    }

    private boolean absorbable(Chain consumer, Chain producer) {
        View value = producer.result();
        boolean whole = value.type().bytes() >= Integer.BYTES
                && value.count().is(consumer.result().count());
        for (View operand : consumer.operands()) {
            whole &= !operand.buffer().equals(value.buffer())
                    || (operand.dense() && operand.count().is(value.count()));
        }
        return whole
                && readers.getOrDefault(value.buffer(), 0) == 1
                && nodes.get(producer.position()) != null
                && (consumer.base() == null || !reads(consumer.base(), value.buffer()));
    }

    private static boolean reads(KernelCall call, TensorBuffer place) {
        return call.operands().values().stream().anyMatch(view -> view.buffer().equals(place));
    }

    private static Set<TensorBuffer> places(KernelNode node) {
        Set<TensorBuffer> places = new HashSet<>();
        node.reads().forEach(view -> places.add(view.buffer()));
        return places;
    }

    /** Returns the two as one, and removes the producer; or returns the consumer if they cannot be. */
    private Chain absorb(Chain consumer, @Nullable Chain producer) {
        if (producer == null || !absorbable(consumer, producer)) {
            return consumer;
        }
        List<View> theirs = new ArrayList<>();
        for (View operand : producer.operands()) {
            View reshaped = operand.broadcastTo(producer.result().extents())
                    .reshaped(consumer.result().extents());
            if (reshaped == null) {
                return consumer;
            }
            theirs.add(reshaped);
        }
        KernelCall base = consumer.base() == null ? producer.base() : consumer.base();
        if (producer.base() != null && consumer.base() != null) {
            boolean alike = StampHints.alike(
                    hints, producer.node().name(), consumer.node().name());
            base = alike ? ProductSpec.pair(producer.base(), consumer.base()) : null;
            if (base == null) {
                return consumer;
            }
        }
        // What the other ops compute comes first, and then the further operands of whichever has such an op.
        int leading = producer.computed();
        int computed = leading + consumer.computed();
        List<View> operands = new ArrayList<>(theirs.subList(0, leading));
        operands.addAll(consumer.operands().subList(0, consumer.computed()));
        operands.addAll(leading > 0 ? theirs.subList(leading, theirs.size()) : List.of());
        Map<Integer, PointwiseTerm> terms = new HashMap<>();
        for (int i = 0; i < consumer.operands().size(); i++) {
            if (i < consumer.computed()) {
                terms.put(i, PointwiseTerm.operand(leading + i));
            } else if (!consumer.operands()
                    .get(i)
                    .buffer()
                    .equals(producer.result().buffer())) {
                terms.put(i, PointwiseTerm.operand(operands.size()));
                operands.add(consumer.operands().get(i));
            }
        }
        int shift = leading > 0 ? consumer.computed() : operands.size();
        operands.addAll(leading > 0 ? List.of() : theirs);
        PointwiseTerm inner = producer.term()
                .substituted(position -> PointwiseTerm.operand(position < leading ? position : position + shift));
        PointwiseTerm term = consumer.term().substituted(position -> terms.getOrDefault(position, inner));
        View result = consumer.result();
        KernelCall call = term.size() > MOST_OPS
                ? null
                : base == null
                        ? Elementwise.call(term, operands, result)
                        : Epilogue.call(base, term, operands.subList(computed, operands.size()), result);
        if (call == null) {
            return consumer;
        }
        KernelNode kept = consumer.base() != null ? consumer.node() : producer.node();
        KernelNode gone = consumer.base() != null ? producer.node() : consumer.node();
        List<String> fused = new ArrayList<>(kept.fused());
        fused.add(gone.name());
        fused.addAll(gone.fused());
        nodes.set(producer.position(), null);
        Set<TensorBuffer> shared = places(consumer.node());
        shared.retainAll(places(producer.node()));
        shared.forEach(place -> readers.merge(place, -1, Integer::sum));
        return new Chain(
                KernelNode.of(kept.name(), List.copyOf(fused), call),
                base,
                term,
                operands,
                result,
                consumer.position());
    }
}
