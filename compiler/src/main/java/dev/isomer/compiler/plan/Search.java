package dev.isomer.compiler.plan;

import dev.isomer.compiler.CostConstants;
import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.InputArray;
import dev.isomer.compiler.lang.StageArray;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * Finds block sizes for one phase. It starts from one block, and tries each axis's sizes in turn with the others held,
 * until none improves. For each size, every stage takes the best of its own tiles and blockings.
 */
final class Search {
    private static final int ROUNDS = 2;
    static final int LONG_FOLD = 16;

    /** For an extent that only a call can tell. Few sizes, so that similar extents share their code. */
    private static final long[] ROW_SIZES = {1032, 258, 66, 12, 1};

    private static final long FEW_ROWS = 66;
    private static final long[] COLUMN_SIZES = {4096, 1024, 512, 128, 64, 32};
    /** In a narrower block of a pipeline, most of each stage's vectors are a remainder or lie at a border. */
    private static final long NARROWEST_STRIP = 128;

    /** The operations beside which claiming a block costs little. */
    private static final double LONG_ROW = 1 << 18;

    private static final int[] PARTS = {2, 3, 4, 6, 8, 14, 28, 64, 256, 2048};

    private final List<Profile> stages;
    private final Settings settings;
    private final double operandBytes;
    private final boolean packing;
    private final Set<Array> inScratch = new HashSet<>();
    private final List<List<RegisterTile>> tiles = new ArrayList<>();
    private final Map<List<Long>, Blocks> tried = new LinkedHashMap<>();
    private final Profile root;

    /** The position of the stage that does the most arithmetic. */
    private final int busiest;

    /** The stages that work within scratch alone. Their readers and writers pay for its bytes, so only arithmetic is priced. */
    private final Set<Profile> minor = new HashSet<>();

    /** Whether no stage has a long fold, behind which scratch that leaves the cache could come back unseen. */
    private final boolean streams;

    /**
     * Prepares a search.
     *
     * @param stages the root, then the stages to compute within its blocks, each before those that it reads
     * @param packing whether a stage may use memory for a copy or for waiting accumulators
     */
    Search(List<Profile> stages, Settings settings, double operandBytes, boolean packing) {
        this.stages = stages;
        this.settings = settings;
        this.operandBytes = operandBytes;
        this.packing = packing;
        this.root = stages.getFirst();
        int most = 0;
        for (Profile stage : stages) {
            most = work(stage) > work(stages.get(most)) ? tiles.size() : most;
            tiles.add(promising(stage));
            if (!stage.equals(root)) {
                inScratch.add(stage.nest.stage());
                boolean internal = true;
                for (Traffic load : stage.loads) {
                    internal &= load.array instanceof StageArray;
                }
                if (internal) {
                    minor.add(stage);
                }
            }
        }
        busiest = most;
        streams = streams(stages);
    }

    /** Returns whether stages are like an image pipeline's: they read neighbours in two dimensions or more, and have no long fold. */
    static boolean filters(List<Profile> stages) {
        return streams(stages)
                && stages.stream().noneMatch(stage -> stage.dots || stage.sumsLongs())
                && stages.getFirst().own > 1
                && stages.stream().flatMap(stage -> stage.loads.stream()).anyMatch(Traffic::readsNeighbours);
    }

    private static boolean streams(List<Profile> stages) {
        return stages.stream().allMatch(stage -> stage.hottest == null || stage.hottest.trips() < LONG_FOLD);
    }

    /** Leaves each stage only its tile of one element, which takes the least code. */
    Search scalar() {
        for (int i = 0; i < stages.size(); i++) {
            tiles.set(i, List.of(RegisterTiles.all(stages.get(i), settings).getLast()));
        }
        return this;
    }

    /** Returns a time that none of its blockings can beat. */
    double floor() {
        return tiles.get(busiest).stream()
                        .mapToDouble(tile -> arithmetic(tile, stages.get(busiest).extents))
                        .min()
                        .orElse(0)
                / settings.workers();
    }

    private static double work(Profile stage) {
        return Profile.operations(stage.body) * stage.outputs(stage.extents);
    }

    /** Keeps the tile with the least arithmetic, the best that packs each input, and the best for blocks of one row. */
    private List<RegisterTile> promising(Profile stage) {
        List<RegisterTile> all = RegisterTiles.all(stage, settings);
        Map<RegisterTile, Double> cycles = new HashMap<>();
        for (RegisterTile tile : all) {
            double[] parts = new double[2];
            tile.addCycles(stage.extents, parts);
            Traffic source = tile.packs ? tile.columns : null;
            double copying = source == null
                    ? 0
                    : source.footprint(stage.extents).bytes() / source.bytes() * tile.packingCycles();
            cycles.put(tile, parts[0] + parts[1] + copying);
        }
        all.sort((a, b) -> Double.compare(cycles.getOrDefault(a, 0.0), cycles.getOrDefault(b, 0.0)));
        List<RegisterTile> kept = new ArrayList<>();
        Set<String> kinds = new HashSet<>();
        for (RegisterTile tile : all) {
            Traffic source = tile.columns;
            if (tile.packs) {
                if (packing
                        && source != null
                        && source.array instanceof InputArray
                        && kinds.add(source.array.name() + " packed")) {
                    kept.add(tile);
                }
            } else {
                boolean best = kinds.add("in place");
                if ((tile.rows * tile.besides == 1 && kinds.add("one row")) || best) {
                    kept.add(tile);
                }
            }
        }
        return kept;
    }

    /** Returns what it has tried, the best first. Of two that are as fast, the coarser comes first. */
    List<Blocks> run() {
        Blocks best = null;
        Set<List<List<Long>>> seen = new HashSet<>();
        for (RegisterTile tile : tiles.get(busiest)) {
            long[] sizes = new long[root.own];
            List<List<Long>> options = new ArrayList<>();
            for (int axis = 0; axis < root.own; axis++) {
                options.add(options(axis, tile));
                sizes[axis] = options.getLast().getFirst();
            }
            boolean hopeful = best == null
                    || (tile.rows > 1
                            && (settings.budget() < Long.MAX_VALUE
                                    || arithmetic(tile, stages.get(busiest).extents)
                                            < best.seconds() * settings.workers() * 0.9));
            if (!hopeful || !seen.add(options)) {
                continue;
            }
            // Whichever axis is cut first provides the parallelism, and then cutting another instead gains nothing.
            for (boolean backwards : new boolean[] {false, true}) {
                Blocks found = descend(evaluate(sizes), options, backwards);
                best = best == null || better(found, best) ? found : best;
            }
            if (root.recurrence != null) {
                // A state may fit the nearest cache only once several axes are cut, so no single cut leads there.
                long[] finest = options.stream().mapToLong(List::getLast).toArray();
                Blocks found = descend(evaluate(finest), options, true);
                best = better(found, Objects.requireNonNull(best)) ? found : best;
            }
        }
        List<Blocks> all = new ArrayList<>(tried.values());
        all.sort((a, b) -> Double.compare(a.cost(), b.cost()));
        all.remove(best);
        all.addFirst(Objects.requireNonNull(best));
        return all;
    }

    private Blocks descend(Blocks first, List<List<Long>> options, boolean backwards) {
        Blocks best = first;
        for (int round = 0; round < ROUNDS; round++) {
            for (int i = 0; i < root.own; i++) {
                int axis = backwards ? root.own - 1 - i : i;
                Blocks start = best;
                for (long size : options.get(axis)) {
                    long[] changed = start.sizes().clone();
                    changed[axis] = size;
                    Blocks blocks = evaluate(changed);
                    if (better(blocks, best)) {
                        best = blocks;
                    } else if (blocks.cost() > 1.5 * best.cost()
                            && size < best.sizes()[axis]
                            && settings.budget() == Long.MAX_VALUE) {
                        break;
                    }
                }
            }
        }
        return best;
    }

    private double arithmetic(RegisterTile tile, double[] box) {
        double[] cycles = new double[2];
        tile.addCycles(box, cycles);
        return (cycles[0] + cycles[1]) * settings.cycle();
    }

    private boolean better(Blocks phase, Blocks best) {
        double budget = (double) settings.budget();
        return best.workspace() > budget
                ? phase.workspace() < best.workspace()
                : phase.workspace() <= budget && phase.cost() < best.cost() * 0.995;
    }

    /** Returns the sizes for an axis, the largest first. Each holds whole register tiles of the stage that does the most. */
    private List<Long> options(int axis, RegisterTile lead) {
        if (!root.divisible(axis)) {
            return List.of(axis == root.steps ? 1L : 0L);
        }
        if (axis == root.ungrouped && work(root) / root.extents[axis] >= LONG_ROW) {
            // Consecutive blocks then read what one key selects from end to end, which memory gives fastest.
            return List.of(1L);
        }
        AxisNode node = root.axes.get(axis);
        long extent = (long) root.extents[axis];
        long unit = 1;
        boolean columns = false;
        long besides = 1;
        double most = -1;
        for (int i = 0; i < stages.size(); i++) {
            Profile stage = stages.get(i);
            RegisterTile tile = i == busiest ? lead : tiles.get(i).getFirst();
            int own = stage.axes.indexOf(node);
            double work = work(stage);
            if (own >= 0 && own < stage.own && work > most) {
                most = work;
                unit = tile.size(own);
                columns = own == tile.across;
                besides = own == tile.down ? tile.besides : 1;
            }
        }
        boolean images = filters(stages);
        Set<Long> sizes = new LinkedHashSet<>();
        if (node.knownExtent() >= 0) {
            sizes.add(0L);
            for (int parts : parts()) {
                sizes.add(Math.ceilDiv(Math.ceilDiv(extent, parts), unit) * unit);
            }
            sizes.removeIf(size -> size >= extent);
        } else if (extent == 1 && !columns) {
            sizes.add(1L);
        } else {
            long[] list = columns ? COLUMN_SIZES : ROW_SIZES;
            for (int i = 0; i < list.length; i++) {
                boolean modest = list[i] <= FEW_ROWS
                        || (!staggered(node) && (columns || !dwarfed(node, Math.min(list[i], extent))));
                // A call may bring twice the extent that is planned for, and rows stream fastest whole.
                long longest = columns && images ? 2 * extent : extent * besides;
                if (list[i] == 1 && root.recurrence != null) {
                    // Workers cannot share a step, so a few sequences are divided by the tile.
                    sizes.add(unit);
                }
                if (modest && (i == list.length - 1 || list[i + 1] < longest)) {
                    sizes.add(list[i] == 1 ? 1 : Math.ceilDiv(list[i], unit * besides) * unit);
                }
            }
        }
        if (axis == root.grouped) {
            sizes.remove(1L);
        }
        Predicate<Long> narrow = size -> size > 0 && size < NARROWEST_STRIP;
        if (columns && images && stages.size() > 1 && !sizes.stream().allMatch(narrow)) {
            sizes.removeIf(narrow);
        }
        return List.copyOf(sizes);
    }

    /** Returns into how many blocks an axis may be cut. Few blocks keep many workers busy only if they come out even. */
    private int[] parts() {
        int workers = settings.workers();
        return IntStream.concat(IntStream.of(PARTS), IntStream.of(workers, 2 * workers, 4 * workers))
                .sorted()
                .toArray();
    }

    /** Returns whether the root's folds end apart along an axis. The stages that they read are then made for a block's longest. */
    private boolean staggered(AxisNode rows) {
        return stages.size() > 1
                && root.nest.folds().stream()
                        .anyMatch(fold -> fold.from().free().contains(rows)
                                || fold.to().free().contains(rows));
    }

    /** Returns whether a stage is far larger than the root, and its scratch for so many rows would leave the cache. */
    private boolean dwarfed(AxisNode rows, long count) {
        for (Profile stage : stages) {
            if (stage.axes.contains(rows) && stage.outputs(stage.extents) > 4 * root.outputs(root.extents)) {
                double bytes = (double) count * stage.store.bytes();
                for (int axis = 0; axis < stage.own; axis++) {
                    bytes *= root.axes.subList(0, root.own).contains(stage.axes.get(axis)) ? 1 : stage.extents[axis];
                }
                if (bytes > settings.costs().get(CostConstants.Name.L2_BYTES) / 2) {
                    return true;
                }
            }
        }
        return false;
    }

    private Blocks evaluate(long[] sizes) {
        List<Long> key = new ArrayList<>();
        for (long size : sizes) {
            key.add(size);
        }
        return tried.computeIfAbsent(key, _ -> price(sizes, 0).getFirst());
    }

    /**
     * Prices block sizes, with each stage's best choice. Then come up to {@code more} other ways to run the busiest stage,
     * from all of its tiles.
     */
    List<Blocks> price(long[] sizes, int more) {
        double[] block = root.extents.clone();
        double[] run = root.extents.clone();
        int innermost = -1;
        for (int axis : PlannedSteps.blockOrder(root, tiles.getFirst().getFirst(), settings)) {
            block[axis] = sizes[axis] == 0 ? block[axis] : Math.min(block[axis], (double) sizes[axis]);
            block[axis] = root.together(axis, block[axis]);
            run[axis] = block[axis];
            innermost = block[axis] < root.extents[axis] ? axis : innermost;
        }
        // The next run has another key, so it shares nothing that the key selects.
        if (innermost >= 0 && root.runs == null) {
            run[innermost] = root.extents[innermost];
        }
        List<double[]> boxes = regions(block);
        List<double[]> runs = regions(run);
        double scratch = 0;
        for (int i = 1; i < stages.size(); i++) {
            scratch += stages.get(i).outputs(boxes.get(i)) * stages.get(i).store.bytes();
        }
        List<Blocking.Price> prices = new ArrayList<>();
        List<Blocking.Price> others = List.of();
        for (int i = 0; i < stages.size(); i++) {
            Blocking.Setting setting = new Blocking.Setting(
                    runs.get(i), boxes.get(i), scratch, operandBytes, inScratch, root.runs != null);
            Blocking.Price least = null;
            for (RegisterTile tile : suiting(i, setting.box())) {
                if (least == null || arithmetic(tile, setting.box()) < least.seconds()) {
                    for (Blocking.Price price : choices(i, List.of(tile), setting)) {
                        least = least == null || price.seconds() < least.seconds() ? price : least;
                    }
                }
            }
            // The tile of one element suits any box.
            prices.add(
                    least != null
                            ? least
                            : choices(i, RegisterTiles.all(stages.get(i), settings), setting)
                                    .getFirst());
            others =
                    i == busiest && more > 0 ? choices(i, RegisterTiles.all(stages.get(i), settings), setting) : others;
        }
        List<Blocks> all = new ArrayList<>(List.of(Blocks.of(sizes, prices, boxes, scratch, settings)));
        Map<RegisterTile, Integer> taken = new HashMap<>();
        for (Blocking.Price other : others) {
            if (all.size() <= more && taken.merge(other.blocking().tile(), 1, Integer::sum) <= 2) {
                prices.set(busiest, other);
                all.add(Blocks.of(sizes, prices, boxes, scratch, settings));
            }
        }
        return all;
    }

    /** Returns a stage's promising tiles. Where only scalars among them suit a box of a pipeline, it returns all its tiles. */
    private List<RegisterTile> suiting(int position, double[] box) {
        List<RegisterTile> kept = tiles.get(position);
        boolean stranded = streams
                && kept.getFirst().across >= 0
                && kept.stream().noneMatch(tile -> tile.across >= 0 && tile.suits(box));
        return stranded ? RegisterTiles.all(stages.get(position), settings) : kept;
    }

    /** Returns the ways to run a stage with these tiles, the fastest first. */
    private List<Blocking.Price> choices(int position, List<RegisterTile> among, Blocking.Setting setting) {
        Profile stage = stages.get(position);
        List<Blocking.Price> prices = new ArrayList<>();
        boolean spills = setting.scratch() > Pricing.USABLE * settings.costs().get(CostConstants.Name.L2_BYTES);
        for (RegisterTile tile : among) {
            Traffic source = tile.columns;
            boolean allowed = !tile.packs || (packing && source != null && source.array instanceof InputArray);
            for (Blocking blocking : allowed && tile.suits(setting.box())
                    ? Blocking.all(stage, tile, setting.box(), position == 0, settings)
                    : List.<Blocking>of()) {
                if (packing || blocking.depth() == 0) {
                    prices.add(
                            minor.contains(stage) && !(streams && spills)
                                    ? blocking.arithmetic(setting.box(), settings)
                                    : blocking.price(setting, settings));
                }
            }
        }
        prices.sort((a, b) -> Double.compare(a.seconds(), b.seconds()));
        return prices;
    }

    /** Returns the box of each stage that a box of the root reads. */
    private List<double[]> regions(double[] box) {
        List<double[]> boxes = new ArrayList<>(List.of(box));
        for (Profile stage : stages.subList(1, stages.size())) {
            double[] region = stage.extents.clone();
            if (stage.recurrence != null) {
                for (int axis = 0; axis < stage.own; axis++) {
                    boolean shared = axis == stage.steps || stage.divisible(axis);
                    region[axis] = shared ? box[root.axes.indexOf(stage.axes.get(axis))] : region[axis];
                }
                boxes.add(region);
                continue;
            }
            Arrays.fill(region, 0, stage.own, 1);
            for (int reader = 0; reader < boxes.size(); reader++) {
                for (Traffic load : stages.get(reader).loads) {
                    for (int d = 0; load.array.equals(stage.nest.stage()) && d < stage.own; d++) {
                        region[d] = Math.max(region[d], load.region(d, boxes.get(reader)));
                    }
                }
            }
            boxes.add(region);
        }
        return boxes;
    }
}
