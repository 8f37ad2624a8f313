package dev.isomer.compiler.plan;

import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.ir.Intrinsic;
import dev.isomer.compiler.ir.Machine;
import dev.isomer.compiler.ir.Throughput;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.KnownBits;
import dev.isomer.compiler.lower.FewBins;
import dev.isomer.compiler.lower.Remainders;
import dev.isomer.compiler.plan.Profile.Operation;
import dev.isomer.compiler.plan.Profile.Scope;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One shape of a stage's register tile, and the cycles that it takes with its operands in the first-level cache. */
final class RegisterTile {
    private static final double TILE_ENTRY = 9;
    private static final double FOLD_ENTRY = 10;

    /** The share of its cost that a mask, a shift or an addition keeps on a unit that the dots leave idle. */
    private static final double BESIDE_DOTS = 0.1;

    /** The axes along which the tile has vectors, rows, and a few more rows; each may be -1. */
    final int across;

    final int down;
    final int beside;
    final int vectors;
    final int rows;
    final int besides;

    /** The load that differs across the vectors and along the hottest fold. It is the one that is worth packing. */
    final @Nullable Traffic columns;

    /** The like load of a second fold along the same axis, as in a pair of products. It is packed and fetched alike. */
    final @Nullable Traffic twin;

    final boolean packs;

    private final Profile stage;
    private final Settings settings;

    /** The cycles in folds and outside them, for whole or remainder rows and vectors. */
    private final double[][] cycles = new double[4][];

    RegisterTile(Profile stage, Settings settings, int[] axes, int[] sizes, boolean packs) {
        this.stage = stage;
        this.settings = settings;
        this.across = axes[0];
        this.down = axes[1];
        this.beside = axes[2];
        this.vectors = sizes[0];
        this.rows = sizes[1];
        this.besides = sizes[2];
        this.columns = columns(stage, across);
        this.packs = packs;
        this.twin = findTwin();
    }

    private @Nullable Traffic findTwin() {
        if (columns == null || stage.body.inner().size() != 2) {
            return null;
        }
        int fold = stage.axisOf(Objects.requireNonNull(stage.hottest));
        for (Scope outermost : stage.body.inner()) {
            Scope hottest = Profile.deepest(outermost);
            Traffic other = columns(stage, hottest, across);
            if (stage.axisOf(hottest) == fold
                    && other != null
                    && !other.equals(columns)
                    && other.single
                    && other.step(across, 1) == columns.step(across, 1)
                    && other.step(fold, 1) == columns.step(fold, 1)
                    && (down < 0 || other.follows(down) == columns.follows(down))) {
                return other;
            }
        }
        return null;
    }

    /** Returns whether a load is read from a packed copy. */
    private boolean packed(Traffic load) {
        return packs && (load.equals(columns) || load.equals(twin));
    }

    static @Nullable Traffic columns(Profile stage, int across) {
        return columns(stage, stage.hottest, across);
    }

    private static @Nullable Traffic columns(Profile stage, @Nullable Scope hottest, int across) {
        List<Traffic> loads = new ArrayList<>();
        for (Operation operation : hottest == null || across < 0 ? List.<Operation>of() : hottest.operations()) {
            Traffic from = operation.from();
            if (hottest != null && from != null && from.follows(across) && from.follows(stage.axisOf(hottest))) {
                loads.add(from);
            }
        }
        // A dot loads several words for each of its factors.
        return loads.stream()
                .max(Comparator.comparingInt(load -> stage.dots ? Collections.frequency(loads, load) : 0))
                .orElse(null);
    }

    /** Returns whether its columns lie in pages that a table chooses, along the vectors or along the fold. */
    boolean readsPages() {
        return columns != null
                && (columns.pagedAlong(across)
                        || columns.pagedAlong(stage.axisOf(Objects.requireNonNull(stage.hottest))));
    }

    boolean spans(int axis) {
        return axis == across || axis == down || axis == beside;
    }

    /** Returns the indices of an axis that one tile covers. */
    int size(int axis) {
        return axis == across ? vectors * settings.lanes() : axis == down ? rows : axis == beside ? besides : 1;
    }

    /** Returns how many steps of the hottest fold to take at once. */
    int unroll() {
        Scope hottest = stage.hottest;
        if (hottest == null
                || Objects.requireNonNull(hottest.fold()).step() > 1
                || hottest.fold().role() == Fold.Role.RANKING) {
            return 1;
        }
        long period = period();
        int operations = hottest.operations().size() * vectors * rows * besides;
        // A longer loop outgrows the cache of decoded instructions, of which a core's other thread takes half.
        int room = settings.emitsCode() ? 1000 : 220;
        if (period > 1 && period < 64 && operations * period <= room) {
            return (int) period;
        }
        long shortest = shortestPeriod();
        if (period > 1 && shortest > 1 && shortest < period && operations * shortest <= room) {
            return (int) shortest;
        } else if (stage.dots && stage.machine.has(Intrinsic.DOT_SIGNED_BYTES)) {
            // A step of such dots is so short that the loop's own instructions show.
            return rows > 1 && !stage.unpacks && hottest.equals(stage.outermost) && hottest.trips() >= 8 ? 2 : 1;
        } else if (!settings.emitsCode() || stage.dots || operations > 128 || hottest.trips() < 8) {
            return 1;
        }
        return transposesAlongFold() && columns != null
                ? 16 * Integer.BYTES / columns.bytes() / (rows * besides > 3 ? 4 : 1)
                : rows * besides > 3 && operations <= 48 && hottest.trips() >= 128 ? 8 : 4;
    }

    /** Returns after how many steps of the hottest fold its loads' quotients and remainders repeat, or 0. */
    long period() {
        long period = 0;
        for (Traffic load : stage.hottest == null ? List.<Traffic>of() : stage.loads) {
            period = packed(load)
                    ? period
                    : Math.max(period, load.period(stage.axisOf(Objects.requireNonNull(stage.hottest))));
        }
        return period;
    }

    /** Returns the smallest modulus that the hottest fold's loads take of its index, or 0. */
    private long shortestPeriod() {
        long shortest = 0;
        for (Traffic load : stage.loads) {
            long own = load.modulus(stage.axisOf(Objects.requireNonNull(stage.hottest)));
            shortest = shortest == 0 || (own > 0 && own < shortest) ? own : shortest;
        }
        return shortest;
    }

    boolean transposesAlongFold() {
        return !packs
                && columns != null
                && stage.hottest != null
                && settings.emitsCode()
                // Each vector's transpose takes four registers, and as many on the way.
                && vectors * 8 <= settings.target().registers()
                && (vectors == 1 || rows * besides * vectors <= 4)
                && stage.hottest.trips() >= 32
                && columns.step(across, settings.lanes()) > 1
                && columns.step(stage.axisOf(stage.hottest), 16) == 1;
    }

    /** Adds the cycles for a box of outputs to {@code into}: those in folds, then those outside. */
    void addCycles(double[] box, double[] into) {
        double others = stage.outputs(box) / (across < 0 ? 1 : box[across]) / (down < 0 ? 1 : box[down]) / besides;
        double length = down < 0 ? 1 : box[down];
        double width = across < 0 ? 1 : box[across];
        double size = across < 0 ? 1 : size(across);
        double[] downs = {Math.floor(length / rows), Math.ceil(length % rows / shortRows())};
        double[] acrosses = {Math.floor(width / size), Math.ceil(width % size / settings.lanes())};
        if (across >= 0
                && stage.axes.get(across).knownExtent() < 0
                && width == stage.extents[across]
                && (columns == null || !columns.pagedAlong(across))
                && acrosses[0] > 0
                && acrosses[1] == 0) {
            // The call's own extent will most likely end within a tile.
            acrosses[0] -= 0.5;
            acrosses[1] = vectors / 2.0;
        }
        for (int variant = 0; variant < 4; variant++) {
            double count = others * downs[variant >> 1] * acrosses[variant & 1];
            if (count > 0) {
                if (cycles[variant] == null) {
                    cycles[variant] = price(variant >> 1 == 1, (variant & 1) == 1);
                }
                into[0] += count * cycles[variant][0];
                into[1] += count * cycles[variant][1];
            }
        }
    }

    private int shortRows() {
        return stage.hottest == null ? Math.ceilDiv(rows, 2) : Remainders.rows(rows, vectors * besides);
    }

    private double[] price(boolean fewRows, boolean masked) {
        int[] copies = {masked ? 1 : vectors, fewRows ? shortRows() : rows, besides};
        double folds = 0;
        for (Scope inner : stage.body.inner()) {
            folds += fold(inner, copies, masked);
        }
        double stores = count(-1, copies)
                * (across < 0 ? 1 : registers(stage.store.array.type().scalarType()))
                * Math.max(1, access(stage.store, masked, false));
        return new double[] {folds, TILE_ENTRY * (folds > 0 ? 2 : 0.25) + step(stage.body, copies, masked) + stores};
    }

    private int registers(ScalarType type) {
        return settings.target().machine().registersFor(type);
    }

    private double count(long axes, int[] copies) {
        return (varies(axes, across) ? copies[0] : 1.0)
                * (varies(axes, down) ? copies[1] : 1)
                * (varies(axes, beside) ? copies[2] : 1);
    }

    static boolean varies(long axes, int axis) {
        return axis >= 0 && (axes >> axis & 1) == 1;
    }

    private double fold(Scope scope, int[] copies, boolean masked) {
        if (scope.trips() <= 1 && scope.inner().size() == 1) {
            // One step around an inner fold is no loop.
            return fold(scope.inner().getFirst(), copies, masked) + step(scope, copies, masked);
        }
        double step = step(scope, copies, masked);
        double latency = settings.throughput().latency();
        // With only just enough accumulators to cover the latency, any delay shows.
        step = Math.max(step, Math.max(latency, (step + 1.25 * latency) / 2));
        if (scope.equals(stage.hottest) && period() > 1 && period() < 64 && unroll() != period()) {
            // The quotients and remainders of its indices.
            step += unroll() == shortestPeriod() ? 2.0 / unroll() : 8;
        }
        for (Scope inner : scope.inner()) {
            step += fold(inner, copies, masked);
        }
        return FOLD_ENTRY + count(scope.axes(), copies) + scope.trips() * step;
    }

    private double step(Scope scope, int[] copies, boolean masked) {
        double arithmetic = 0;
        double loading = 0;
        for (Operation operation : scope.operations()) {
            double count = count(operation.axes(), copies)
                    * (varies(operation.axes(), across) ? registers(operation.type()) : 1);
            Traffic from = operation.from();
            arithmetic += count * cost(operation);
            if (from != null && packed(from)) {
                loading += count * (masked ? 1.5 : 0.5);
            } else if (from != null) {
                boolean transposes = scope.fold() == null
                        ? (rows > 1 && stage.inlined.isEmpty() && from.step(down, rows) == 1) || readsRuns(from, scope)
                        : from.equals(columns) && transposesAlongFold() && unroll() > 1;
                double distinct = stage.hottest == null && down >= 0 ? from.distinctShare(down, copies[1]) : 1;
                loading += count * distinct * access(from, masked, transposes) / scalarsInLoad(from, scope);
                arithmetic += from.bytes() < Integer.BYTES
                        ? count * settings.throughput().widening()
                        : 0;
            }
        }
        // Integer instructions are priced at half a multiply-add, but each takes a whole slot to issue.
        boolean inShorts = stage.dots && !stage.machine.multipliesSignedBytes() && !stage.dotsAtOnce();
        double issued = arithmetic * (inShorts ? 1.7 : 1) + 2 * loading + 1;
        Throughput core = settings.throughput();
        return Math.max(Math.max(arithmetic / core.multiplyAdds(), loading), issued / core.instructions())
                + loading / 32;
    }

    /** Returns whether each lane reads all of a run of its own, in fours that one transpose brings. */
    private boolean readsRuns(Traffic load, Scope scope) {
        long count = scope.operations().stream()
                .filter(operation -> load.equals(operation.from()))
                .count();
        return settings.emitsCode()
                && across >= 0
                && count * load.bytes() % 16 == 0
                && count == load.neighbours()
                && count == load.step(across, settings.lanes());
    }

    /** Returns how many of a fold's scalar operands one load brings. */
    private int scalarsInLoad(Traffic load, Scope scope) {
        boolean joined = stage.machine.multipliesByLane()
                && scope.fold() != null
                && across >= 0
                && !load.follows(across)
                && load.bytes() == Integer.BYTES
                && (stage.dots || load.step(stage.axisOf(scope), 1) == 1);
        return joined ? settings.lanes() : 1;
    }

    private double cost(Operation operation) {
        if (operation.dot() != null) {
            return cost(operation.dot());
        }
        boolean simple = operation.type() == ScalarType.I32 && operation.cost() < 1;
        return operation.cost()
                * (simple && stage.dotsAtOnce() && stage.machine.hasSpareIntegerUnits() ? BESIDE_DOTS : 1);
    }

    /** Returns a dot's cost in multiply-adds. Its additions and masks have twice as many units to run on. */
    private double cost(Form.Dot dot) {
        Machine machine = settings.target().machine();
        int run = KnownBits.wordsInShort(dot);
        if (machine.has(Intrinsic.DOT_BYTES)) {
            return dot.words() + 1;
        }
        if (!machine.has(Intrinsic.MULTIPLY_BYTES)) {
            return 10.0 * dot.words();
        }
        double ideal =
                run == 0 ? dot.words() * (2 + 1.5 / rows) + 1 : dot.words() + Math.ceilDiv(dot.words(), run) * 0.75;
        // Additions take turns on the multiplying units too.
        return 1.25 * ideal;
    }

    /** Returns the cycles of one load or store. */
    private double access(Traffic traffic, boolean masked, boolean transposes) {
        int lanes = settings.lanes();
        long step = across < 0 || lanes == 1 ? 0 : traffic.step(across, lanes);
        boolean masks = settings.emitsCode() && settings.target().machine().loads(traffic.array.type(), false);
        // Only the tiles at a border clamp an index that is not loaded.
        double border = !traffic.clamped ? 0 : traffic.structural ? 0.5 : 2;
        if (step == 0 || (step == 1 && !masked)) {
            // A vector that slides along a row, as in a stencil, is mostly out of line and takes two turns.
            boolean slides = step == 1 && stage.hottest != null && traffic.slides(across, stage.axisOf(stage.hottest));
            return (slides ? 0.8 : 0.5) + border;
        } else if (step == 1 && masks) {
            return 1.5 + border;
        } else if (step != Traffic.UNEVEN && transposes && !masked && !traffic.clamped) {
            return lanes / 4.0;
        } else if (step > 1 && step <= 4 && masks && !traffic.equals(stage.store)) {
            return 2.5 * (double) step + border;
        } else if (step == Traffic.UNEVEN && masks && !traffic.equals(stage.store) && traffic.compact(across, lanes)) {
            return 5 + border;
        }
        if (step == Traffic.UNEVEN && !traffic.structural && !traffic.equals(stage.store)) {
            // A stage reads itself only as a scatter's bins, which it also writes.
            Fold scatter = traffic.array.equals(stage.nest.stage())
                    ? stage.nest.stage().sweep()
                    : null;
            if (scatter == null && settings.emitsCode()) {
                return 4 + 1.2 * lanes;
            } else if (scatter != null && FewBins.of(scatter) > 0) {
                return 0.6 * FewBins.of(scatter);
            }
        }
        // A loop over the lanes, and then a load that cannot be forwarded from their stores.
        return 12 + lanes * (step == Traffic.UNEVEN ? 4 : 1.5 + border);
    }

    /** Returns the cycles to pack one element. */
    double packingCycles() {
        Traffic source = Objects.requireNonNull(columns);
        int lanes = Math.min(settings.lanes(), 16);
        long step = source.step(across, lanes);
        if (step == 1 || lanes == 1) {
            return 2.0 / lanes;
        }
        boolean runs = settings.emitsCode()
                && step != Traffic.UNEVEN
                && source.step(stage.axisOf(Objects.requireNonNull(stage.hottest)), 16) == 1;
        return runs ? 0.2 + 2.0 / lanes : 4;
    }

    @Override
    public String toString() {
        return rows * besides + "x" + (across < 0 ? 1 : size(across));
    }

    /** Returns whether a box holds whole tiles, or ends where the stage does. */
    boolean suits(double[] box) {
        return (down < 0 || box[down] >= rows)
                && (beside < 0 || box[beside] % besides == 0)
                && (across < 0
                        || columns == null
                        || box[across] % size(across) == 0
                        || box[across] >= stage.extents[across]);
    }
}
