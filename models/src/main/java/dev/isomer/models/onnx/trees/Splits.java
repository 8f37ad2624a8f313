package dev.isomer.models.onnx.trees;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/**
 * The branches of an ensemble's trees, all rewritten as one test, {@code ±x ≤ limit}, which a NaN fails. Nodes are numbered from 0,
 * and one that is not made a branch is a leaf. Branches may share a child.
 */
public final class Splits {
    /** How a branch compares a feature with its threshold, in the order in which ONNX numbers them. */
    public enum Mode {
        BRANCH_LEQ,
        BRANCH_LT,
        BRANCH_GTE,
        BRANCH_GT,
        BRANCH_EQ,
        BRANCH_NEQ,
        BRANCH_MEMBER
    }

    record Split(int feature, boolean negated, double limit, int passed, int failed) {
        static final Split LEAF = new Split(0, false, Double.NaN, -1, -1);

        boolean isLeaf() {
            return passed < 0;
        }
    }

    /** Each node's test. Those past the given nodes search a set. */
    final List<Split> nodes;

    private final int given;

    public Splits(int count) {
        given = count;
        nodes = new ArrayList<>(Collections.nCopies(count, Split.LEAF));
    }

    static void require(boolean condition, String problem) {
        if (!condition) {
            throw new IsomerException(Reason.INVALID_INPUT, problem);
        }
    }

    int checked(int node) {
        require(node >= 0 && node < given, "a tree names a node that does not exist");
        return node;
    }

    /**
     * Makes a node a branch.
     *
     * @param values its threshold, or the members of its set
     * @param missingIsTrue whether a NaN goes to {@code ifTrue}
     */
    public void branch(
            int node, int feature, Mode mode, double[] values, boolean missingIsTrue, int ifTrue, int ifFalse) {
        require(feature >= 0 && feature < Integer.MAX_VALUE, "a tree names a feature that does not exist");
        int yes = checked(ifTrue);
        int no = checked(ifFalse);
        int missing = missingIsTrue || mode == Mode.BRANCH_NEQ ? yes : no;
        double[] sorted = values.length == 1 && Double.isNaN(values[0]) ? new double[0] : values.clone();
        Arrays.sort(sorted);
        Split split = switch (sorted.length == 0 && mode != Mode.BRANCH_NEQ ? Mode.BRANCH_MEMBER : mode) {
            case BRANCH_LEQ -> ordered(feature, sorted[0], yes, no, missing);
            case BRANCH_LT -> ordered(feature, below(sorted[0]), yes, no, missing);
            case BRANCH_GTE -> ordered(feature, below(sorted[0]), no, yes, missing);
            case BRANCH_GT -> ordered(feature, sorted[0], no, yes, missing);
            case BRANCH_EQ, BRANCH_MEMBER -> member(feature, sorted, yes, no, missing);
            case BRANCH_NEQ -> member(feature, sorted, no, yes, missing);
        };
        nodes.set(node, split);
    }

    /** Returns the greatest number below {@code x}, or NaN, which nothing is at most. */
    private static double below(double x) {
        return x == Double.NEGATIVE_INFINITY ? Double.NaN : Math.nextDown(x);
    }

    private static Split present(int feature, int number, int missing) {
        return new Split(feature, false, Double.POSITIVE_INFINITY, number, missing);
    }

    private static Split ordered(int feature, double limit, int atMost, int above, int missing) {
        if (missing == above) {
            return new Split(feature, false, limit, atMost, above);
        }
        return Double.isNaN(limit)
                ? present(feature, above, missing)
                : new Split(feature, true, below(-limit), above, atMost);
    }

    private Split member(int feature, double[] sorted, int inside, int outside, int missing) {
        if (missing == outside && sorted.length > 0) {
            return search(feature, sorted, 0, sorted.length, inside, outside);
        }
        return present(feature, searched(feature, sorted, 0, sorted.length, inside, outside), missing);
    }

    private Split search(int feature, double[] sorted, int from, int to, int inside, int outside) {
        int middle = (from + to) >>> 1;
        int lower = searched(feature, sorted, from, middle, inside, outside);
        int atMost = added(new Split(feature, false, below(sorted[middle]), lower, inside));
        return new Split(
                feature, false, sorted[middle], atMost, searched(feature, sorted, middle + 1, to, inside, outside));
    }

    private int searched(int feature, double[] sorted, int from, int to, int inside, int outside) {
        return from == to ? outside : added(search(feature, sorted, from, to, inside, outside));
    }

    private int added(Split split) {
        nodes.add(split);
        return nodes.size() - 1;
    }
}
