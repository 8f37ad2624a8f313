package dev.isomer.models.onnx.trees;

import static dev.isomer.models.onnx.trees.Splits.require;

import dev.isomer.models.onnx.trees.Splits.Split;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Tensor;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Deque;
import java.util.Map;
import java.util.stream.IntStream;

/** Checks an ensemble, and lays it out as the tables that {@link Forest} describes. */
public final class ForestLayout {
    private static final long MOST_WEIGHTS = 1 << 26;
    private static final int MOST_TARGETS = 1 << 20;
    private static final int NONE = -1;
    private static final int SEVERAL = -2;
    private static final int UNSEEN = -1;
    private static final int OPEN = -2;

    /** The weights that leaves have for targets. One of a branch is ignored, as ONNX Runtime does. */
    public static final class Votes {
        private final int[] nodes;
        private final int[] targets;
        private final double[] weights;

        public Votes(int[] nodes, int[] targets, double[] weights) {
            this.nodes = nodes;
            this.targets = targets;
            this.weights = weights;
        }
    }

    private final Splits splits;
    private final Votes votes;
    private final int targets;

    /** Each node's longest way to a leaf. */
    private final int[] depths;

    /** The one target that the leaves under each node have weights for. */
    private final int[] soleTargets;

    /** For a branch the slot of its second child, and for a leaf its row of weights. */
    private final int[] places;

    private ForestLayout(Splits splits, Votes votes, int targets) {
        this.splits = splits;
        this.votes = votes;
        this.targets = targets;
        depths = filled(UNSEEN);
        soleTargets = filled(NONE);
        places = filled(0);
    }

    /** Returns the tables by name. Throws if a tree has a cycle or names what does not exist. */
    public static Map<String, Tensor> of(Splits splits, int[] roots, Votes votes, int targets, Aggregate aggregate) {
        require(roots.length > 0 && targets > 0, "it needs at least one tree and one target");
        if (targets > MOST_TARGETS) {
            throw new IsomerException(Reason.TOO_LONG, "it has more than " + MOST_TARGETS + " targets");
        }
        try {
            return new ForestLayout(splits, votes, targets).tables(roots, aggregate);
        } catch (OutOfMemoryError e) {
            throw new IsomerException(Reason.OUT_OF_MEMORY, "there is no room on the heap for its trees", e);
        }
    }

    private static void requireFew(long weights) {
        if (weights > MOST_WEIGHTS) {
            throw new IsomerException(Reason.TOO_LONG, "its leaves times its targets are more than " + MOST_WEIGHTS);
        }
    }

    private int[] filled(int value) {
        return IntStream.range(0, splits.nodes.size()).map(_ -> value).toArray();
    }

    private static int both(int a, int b) {
        return a == NONE || a == b ? b : b == NONE ? a : SEVERAL;
    }

    private Map<String, Tensor> tables(int[] given, Aggregate aggregate) {
        for (int i = 0; i < votes.nodes.length; i++) {
            int node = splits.checked(votes.nodes[i]);
            require(votes.targets[i] >= 0 && votes.targets[i] < targets, "a leaf names a target that does not exist");
            soleTargets[node] = both(soleTargets[node], votes.targets[i]);
        }
        IntStream.of(given).map(splits::checked).forEach(this::measure);
        boolean grouped = IntStream.of(given).allMatch(root -> soleTargets[root] != SEVERAL);
        int[] roots = IntStream.of(given)
                .boxed()
                .sorted(Comparator.comparingInt(root -> group(root, grouped)))
                .mapToInt(root -> root)
                .toArray();
        int[] starts = new int[1 + (grouped ? targets : 1)];
        IntStream.of(roots).forEach(root -> starts[1 + group(root, grouped)]++);
        Arrays.parallelPrefix(starts, Integer::sum);
        int slots = roots.length;
        int leaves = 0;
        for (int node = 0; node < places.length; node++) {
            if (splits.nodes.get(node).isLeaf()) {
                places[node] = leaves++;
            } else {
                slots += 2;
                places[node] = slots - 1;
            }
        }
        int[] occupants = occupants(roots, slots);
        int features = 1 + splits.nodes.stream().mapToInt(Split::feature).max().orElse(0);

        return Map.of(
                Forest.NODES, nodes(occupants, Forest.featureBits(features)),
                Forest.LIMITS,
                        Tensor.wrap(
                                IntStream.of(occupants).mapToDouble(this::limit).toArray(), slots),
                Forest.LEAVES,
                        Tensor.wrap(
                                IntStream.of(occupants)
                                        .map(node -> places[node])
                                        .toArray(),
                                slots),
                Forest.DEPTHS,
                        Tensor.wrap(
                                IntStream.of(roots).map(root -> depths[root]).toArray(), roots.length),
                Forest.STARTS, Tensor.wrap(starts, starts.length),
                Forest.WEIGHTS, weights(leaves, grouped ? 1 : targets, aggregate),
                Forest.FEATURES, Tensor.wrap(new int[] {features}, 1));
    }

    private int group(int root, boolean grouped) {
        return grouped ? Math.max(0, soleTargets[root]) : 0;
    }

    /** Fills in the depths and targets under a root, children first. It does not recurse, as a tree may be one long chain. */
    private void measure(int root) {
        Deque<Integer> path = new ArrayDeque<>();
        path.push(root);
        while (!path.isEmpty()) {
            int node = path.getFirst();
            Split split = splits.nodes.get(node);
            if (split.isLeaf()) {
                depths[path.pop()] = 0;
                continue;
            }
            depths[node] = OPEN;
            int next = depths[split.passed()] < 0 ? split.passed() : split.failed();
            require(depths[next] != OPEN, "one of its trees has a cycle");
            if (depths[next] == UNSEEN) {
                path.push(next);
            } else {
                depths[path.pop()] = 1 + Math.max(depths[split.passed()], depths[split.failed()]);
                soleTargets[node] = both(soleTargets[split.passed()], soleTargets[split.failed()]);
            }
        }
    }

    /** Returns the node in each slot. */
    private int[] occupants(int[] roots, int slots) {
        int[] occupants = Arrays.copyOf(roots, slots);
        for (int node = 0; node < places.length; node++) {
            Split split = splits.nodes.get(node);
            if (!split.isLeaf()) {
                occupants[places[node] - 1] = split.passed();
                occupants[places[node]] = split.failed();
            }
        }
        return occupants;
    }

    private double limit(int node) {
        return splits.nodes.get(node).limit();
    }

    private Tensor nodes(int[] occupants, int featureBits) {
        int width = (long) occupants.length << featureBits <= Integer.MAX_VALUE ? 2 : 3;
        int[] table = new int[occupants.length * width];
        for (int slot = 0; slot < occupants.length; slot++) {
            Split split = splits.nodes.get(occupants[slot]);
            float nearest = (float) split.limit();
            int next = split.isLeaf() ? slot : places[occupants[slot]];
            table[slot * width] = Float.floatToIntBits(nearest > split.limit() ? Math.nextDown(nearest) : nearest);
            table[slot * width + 1] = split.feature() | (split.negated() ? Integer.MIN_VALUE : 0);
            table[slot * width + width - 1] |= width == 2 ? next << featureBits : next;
        }
        return Tensor.wrap(table, occupants.length, width);
    }

    private Tensor weights(int leaves, int width, Aggregate aggregate) {
        requireFew((long) leaves * width);
        double[] table = new double[leaves * width];
        Arrays.fill(table, aggregate.identity);
        for (int i = 0; i < votes.nodes.length; i++) {
            if (splits.nodes.get(votes.nodes[i]).isLeaf()) {
                int at = places[votes.nodes[i]] * width + (width == 1 ? 0 : votes.targets[i]);
                table[at] = aggregate.join(table[at], votes.weights[i]);
            }
        }
        if (!Arrays.stream(votes.weights).allMatch(weight -> (float) weight == weight)) {
            return Tensor.wrap(table, leaves, width);
        }
        float[] narrow = new float[table.length];
        IntStream.range(0, table.length).forEach(i -> narrow[i] = (float) table[i]);
        return Tensor.wrap(narrow, leaves, width);
    }
}
