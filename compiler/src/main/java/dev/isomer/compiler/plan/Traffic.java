package dev.isomer.compiler.plan;

import dev.isomer.compiler.Source;
import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.InputArray;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Op;
import dev.isomer.compiler.lang.StageArray;
import dev.isomer.compiler.launch.Binding;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A stage's loads from one array, or its store: which memory they touch while the axes run over a box. */
final class Traffic {
    static final double LINE = 64;

    /** The step along an axis that is not one constant distance. */
    static final long UNEVEN = Long.MIN_VALUE;

    /** The distance between two loads past which they are no stencil's. */
    private static final long WIDEST_HALO = 64;

    /** Loads that lie further apart than this seldom read every index between them. */
    private static final long MOST_TAPS = 9;

    final Array array;

    /** Whether every load has the same index, which {@code pack} needs. */
    boolean single = true;

    boolean structural = true;
    boolean clamped;

    private final Motion[][] motions;
    private final double[] extents;
    private final long[] strides;
    private final boolean[] declared;
    private final long[] lowest;
    private final long[] highest;
    private final List<Node> index;
    private final List<AxisNode> axes;

    /** For each dimension, a bit for each axis along which the loads wrap round, jump or move apart. */
    private final long[] scattering;

    /** For each dimension, the axes that move it. */
    private final int[][] movers;

    /** The dimensions, from the smallest stride to the largest. */
    private final int[] inward;

    Traffic(Array array, List<Node> index, List<AxisNode> axes, Binding binding) {
        this.array = array;
        this.index = index;
        this.axes = axes;
        int rank = index.size();
        motions = new Motion[rank][axes.size()];
        extents = new double[rank];
        strides = new long[rank];
        declared = new boolean[rank];
        lowest = new long[rank];
        highest = new long[rank];
        scattering = new long[rank];
        double dense = 1;
        for (int d = rank - 1; d >= 0; d--) {
            Node straight = unwrapped(index.get(d), d, binding);
            for (int axis = 0; axis < axes.size(); axis++) {
                motions[d][axis] = Motion.of(straight, axes.get(axis));
            }
            noteScattering(d, index.get(d), binding);
            extents[d] = (double) Math.max(1, binding.extent(array.shape().get(d)));
            long stride =
                    array.strides().isEmpty() ? (long) dense : array.strides().get(d);
            declared[d] = array.strides().isEmpty() ? d == rank - 1 || (stride > 1) : stride != Source.ANY_STRIDE;
            strides[d] = stride == Source.ANY_STRIDE || !declared[d] ? (long) Math.max(2, dense) : stride;
            dense = Math.min(dense * extents[d], 0x1p46);
            structural &= index.get(d).structural();
            lowest[d] = offset(straight, binding);
            highest[d] = lowest[d];
        }
        for (int d = 0; d < rank; d++) {
            // A stride that the call gives is most likely that of the rows, if another dimension runs along memory.
            for (int other = 0; other < rank; other++) {
                strides[d] =
                        !declared[d] && strides[other] == 1 ? Math.max(strides[d], (long) extents[other]) : strides[d];
            }
        }
        movers = new int[rank][];
        inward = new int[rank];
        for (int d = 0; d < rank; d++) {
            int count = 0;
            movers[d] = new int[axes.size()];
            for (int axis = 0; axis < axes.size(); axis++) {
                movers[d][count] = axis;
                count += motions[d][axis].still() ? 0 : 1;
            }
            movers[d] = Arrays.copyOf(movers[d], count);
            int place = d;
            for (; place > 0 && strides[inward[place - 1]] > strides[d]; place--) {
                inward[place] = inward[place - 1];
            }
            inward[place] = d;
        }
    }

    private static long offset(Node index, Binding binding) {
        Long low = index.structural() ? binding.of(index).low() : null;
        return low == null ? 0 : low;
    }

    /** Returns a periodic index as it is between the borders, where it does not wrap round. */
    private Node unwrapped(Node index, int dimension, Binding binding) {
        if (!(index.structural() && index.form() instanceof Form.Apply(Op op, List<Node> operands) && op == Op.MOD)) {
            return index;
        }
        long extent = binding.extent(array.shape().get(dimension));
        Node inside = operands.getFirst();
        long span = Objects.requireNonNull(binding.of(inside).high()) - offset(inside, binding);
        boolean once = operands.getLast().free().isEmpty() && offset(operands.getLast(), binding) == extent;
        return once && span < 2 * extent && !(inside instanceof AxisNode) ? inside : index;
    }

    private void noteScattering(int dimension, Node index, Binding binding) {
        Node straight = unwrapped(index, dimension, binding);
        for (int axis = 0; axis < axes.size(); axis++) {
            Motion motion = Motion.of(straight, axes.get(axis));
            boolean wraps = !straight.equals(index) && !motion.still();
            if (wraps || motion.erratic() || !motion.equals(motions[dimension][axis])) {
                scattering[dimension] |= 1L << axis;
            }
        }
    }

    /** Takes in another load of the array, as of a stencil. */
    void include(List<Node> other, Binding binding) {
        single &= other.equals(index);
        for (int d = 0; d < other.size(); d++) {
            long offset = offset(unwrapped(other.get(d), d, binding), binding);
            lowest[d] = Math.min(lowest[d], offset);
            highest[d] = Math.max(highest[d], offset);
            noteScattering(d, other.get(d), binding);
        }
    }

    /** Returns how much of a dimension of a stage must be computed for a box: all from the least index read to the greatest. */
    double region(int dimension, double[] box) {
        return scattering[dimension] != 0 ? extents[dimension] : length(dimension, box);
    }

    /**
     * Returns whether a small box of the reader may need a large part of the array.
     *
     * @param own how many axes the reader has
     * @param unknownOnly whether to heed only the dimensions whose extent a call gives
     */
    boolean reachesFar(int own, boolean unknownOnly) {
        for (int d = 0; d < scattering.length; d++) {
            boolean far = (scattering[d] & ((1L << own) - 1)) != 0 || highest[d] - lowest[d] > WIDEST_HALO;
            if (far && !(unknownOnly && array.shape().get(d).knownExtent() >= 0)) {
                return true;
            }
        }
        return false;
    }

    /** Returns whether its loads read at several offsets, or past the array's borders. */
    boolean readsNeighbours() {
        return structural && (clamped || !Arrays.equals(lowest, highest));
    }

    /** Returns how many elements its loads span along the dimension that lies closest in memory. */
    long neighbours() {
        return inward.length == 0 ? 1 : highest[inward[0]] - lowest[inward[0]] + 1;
    }

    /** Returns whether it gathers single elements of an input. */
    boolean gathersInput() {
        return array instanceof InputArray && !structural && scattering[scattering.length - 1] != 0;
    }

    /** Returns whether it reads an input in pages that a table chooses, a new one every so many indices of an axis. */
    boolean pagedAlong(int axis) {
        return array instanceof InputArray
                && IntStream.range(0, motions.length)
                        .anyMatch(d -> !index.get(d).structural() && motions[d][axis].divisor() > 1);
    }

    /** Returns whether it reads another row of an input, which a table chooses, at each index of an axis. */
    boolean gathersRowsAlong(int axis) {
        return array instanceof InputArray
                && IntStream.range(0, motions.length - 1)
                        .anyMatch(d -> !index.get(d).structural() && motions[d][axis].erratic());
    }

    int bytes() {
        return array.type().bytes();
    }

    /** Returns whether all its strides are compiled in. */
    boolean pitched() {
        return !array.strides().isEmpty() && !array.strides().contains(Source.ANY_STRIDE);
    }

    boolean follows(int axis) {
        for (Motion[] dimension : motions) {
            if (!dimension[axis].still()) {
                return true;
            }
        }
        return false;
    }

    /** Returns the longest run of an axis over which the address is certain to move evenly, or 0 for all of it. */
    long period(int axis) {
        long period = 0;
        for (Motion[] dimension : motions) {
            period = Math.max(period, dimension[axis].period());
        }
        return period;
    }

    /** Returns the smallest modulus that an index takes of an axis, or 0. */
    long modulus(int axis) {
        long least = 0;
        for (Motion[] dimension : motions) {
            long own = dimension[axis].modulus();
            least = least == 0 || (own > 0 && own < least) ? own : least;
        }
        return least;
    }

    /** Returns the elements between neighbours along an axis, within aligned runs of {@code run}; or {@link #UNEVEN}. */
    long step(int axis, long run) {
        long[] pattern = pattern(axis, run);
        if (pattern != null && run > 1) {
            return IntStream.range(0, pattern.length).allMatch(i -> pattern[i] == i * pattern[1]) ? pattern[1] : UNEVEN;
        }
        double step = 0;
        for (int d = 0; d < motions.length; d++) {
            Motion motion = motions[d][axis];
            if (motion.erratic()
                    || (motion.divisor() > 1 && motion.divisor() % run != 0)
                    || motion.modulus() % run != 0) {
                return UNEVEN;
            }
            step += motion.divisor() > 1 ? 0 : (double) motion.factor() * (double) strides[d];
        }
        return (long) Math.clamp(step, -0x1p60, 0x1p60);
    }

    /**
     * Returns where an aligned run of an axis reads, from its first element on, if the index rearranges the axis's bits
     * in a way that no {@link Motion} describes. Otherwise null.
     */
    private long @Nullable [] pattern(int axis, long run) {
        if (!structural || Long.bitCount(run) != 1 || Arrays.stream(motions).noneMatch(own -> own[axis].erratic())) {
            return null;
        }
        long[] pattern = new long[(int) run];
        for (int d = 0; d < motions.length; d++) {
            if (!Motion.rearrangesBits(index.get(d), axes.get(axis))) {
                return null;
            }
            for (int i = 1; i < run; i++) {
                pattern[i] += strides[d]
                        * (Motion.at(index.get(d), axes.get(axis), i) - Motion.at(index.get(d), axes.get(axis), 0));
            }
        }
        return pattern;
    }

    /** Returns whether the lanes of a vector read within the length of one vector, from which they can be picked. */
    boolean compact(int axis, int lanes) {
        long[] pattern = pattern(axis, lanes);
        return pattern == null ? lags(axis) : Arrays.stream(pattern).allMatch(offset -> offset >= 0 && offset < lanes);
    }

    /** Returns whether only the dimension that runs along memory follows an axis, at a power of two's fraction of its pace. */
    private boolean lags(int axis) {
        boolean lags = follows(axis);
        for (int d = 0; d < motions.length; d++) {
            Motion motion = motions[d][axis];
            lags &= motion.still()
                    || (strides[d] == 1
                            && motion.factor() == 1
                            && motion.modulus() == 0
                            && Long.bitCount(motion.divisor()) == 1);
        }
        return lags;
    }

    double length(int dimension, double[] box) {
        double length = (double) (1 + highest[dimension] - lowest[dimension]);
        double places = 1;
        for (int axis : movers[dimension]) {
            Motion motion = motions[dimension][axis];
            if (motion.erratic()) {
                places *= array instanceof StageArray ? extents[dimension] : box[axis];
            } else {
                length += motion.reach(box[axis]);
            }
        }
        return Math.min(length * places, extents[dimension]);
    }

    /** Returns the share of their loads that is left when so many neighbours along an axis read what they have in common once. */
    double distinctShare(int axis, int neighbours) {
        int[] moved = IntStream.range(0, motions.length)
                .filter(d -> !motions[d][axis].still())
                .toArray();
        if (moved.length != 1 || scattering[moved[0]] != 0) {
            return 1;
        }
        double taps = (double) (1 + highest[moved[0]] - lowest[moved[0]]);
        double distinct = taps + motions[moved[0]][axis].reach(neighbours);
        return taps > 1 && taps <= MOST_TAPS ? Math.min(1, distinct / (taps * neighbours)) : 1;
    }

    /** The memory under a box: so many runs of consecutive bytes, {@code pitch} bytes apart. */
    record Footprint(double runs, double run, long pitch) {
        double bytes() {
            return runs * Math.max(run, LINE);
        }

        /** Returns the room that it takes in a cache whose ways have this size. A round pitch leaves most sets unused. */
        double room(long way) {
            return runs <= 8
                    ? bytes()
                    : runs * Math.max(Math.max(run, LINE), (double) Math.min(Long.lowestOneBit(pitch), way));
        }

        /**
         * Returns how many times longer it takes than as many bytes in one stream.
         *
         * @param restart the lines that could have come while the hardware's prefetcher starts anew at a run
         */
        double slowness(double restart) {
            return runs > 1 ? 1 + Math.min(2, restart * LINE / Math.max(run, LINE)) : 1;
        }

        double effort(double restart) {
            return bytes() * slowness(restart);
        }
    }

    Footprint footprint(double[] box) {
        double runs = 1;
        double run = 1;
        long pitch = 0;
        for (int d : inward) {
            double length = strides[d] == 0 ? 1 : length(d, box);
            if (runs == 1 && (double) strides[d] <= Math.max(run, LINE / bytes())) {
                run += (length - 1) * (double) strides[d];
            } else if (length > 1) {
                // A stride that only a call can tell is often a power of two.
                pitch = pitch == 0 ? (declared[d] ? strides[d] : Long.highestOneBit(strides[d])) * bytes() : pitch;
                runs *= length;
            }
        }
        // Scratch is laid out for the region that it holds, so it has no gaps.
        boolean scratch = array instanceof StageArray;
        return scratch && runs > 1
                ? new Footprint(1, runs * run * bytes(), 0)
                : new Footprint(runs, run * bytes(), pitch);
    }

    /** Returns whether two axes move one dimension. */
    boolean slides(int axis, int other) {
        for (Motion[] dimension : motions) {
            if (!dimension[axis].still() && !dimension[other].still()) {
                return true;
            }
        }
        return false;
    }
}
