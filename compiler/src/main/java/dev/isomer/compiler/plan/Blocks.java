package dev.isomer.compiler.plan;

import dev.isomer.compiler.CostConstants;
import dev.isomer.compiler.lang.StateArray;
import java.util.ArrayList;
import java.util.List;

/**
 * A stage that is computed whole, in blocks, with the stages that are computed within each block.
 *
 * @param sizes for each of the root's own axes, how many indices a block takes; 0 for all
 * @param stages how each stage runs a block, the root first and each before those that it reads
 * @param boxes the part of each stage that a block computes
 * @param cost what plans are ranked by. It is {@code seconds}, unless the bandwidth that all workers share limits those, or
 *     the scratch is very large
 */
@SuppressWarnings("ArrayRecordComponent") // The search makes thousands, and never changes one.
record Blocks(
        long[] sizes,
        List<Blocking> stages,
        List<double[]> boxes,
        int tasks,
        double[] terms,
        double work,
        double span,
        double seconds,
        double cost,
        double workspace) {
    /** The least work that is worth another worker's start, in launches. */
    private static final double GRAIN = 1;

    private static final int TASKS_A_WORKER = 5;

    /** Claiming a block takes a locked instruction, which waits for the last tile's stores to lines that another core may hold. */
    private static final double CLAIM_CYCLES = 600;

    /** A block that is claimed with no such wait. */
    private static final double QUIET_CLAIM_CYCLES = 60;

    /** Past so many second-level caches, a block's scratch counts against it. */
    private static final double ROOMY_CACHES = 4;

    /** What it then adds to the cost for each factor of e: enough to decide between plans that are about as fast. */
    private static final double OVERSIZE_SHARE = 0.03;

    /** Adds up the prices of one block's stages, and divides the blocks among the workers. */
    static Blocks of(
            long[] sizes, List<Blocking.Price> prices, List<double[]> boxes, double scratch, Settings settings) {
        Profile root = prices.getFirst().blocking().stage();
        double shares = root.outputs(root.extents) / root.outputs(boxes.getFirst());
        double blocks = 1;
        double parallel = 1;
        boolean unsure = false;
        for (int axis = 0; axis < root.own; axis++) {
            double count = Math.ceil(root.extents[axis] / boxes.getFirst()[axis]);
            blocks *= count;
            if (axis == root.grouped) {
                // A worker takes all the runs of a block.
                count = sizes[axis] == 0 ? 1 : Math.ceil(root.extents[axis] / (double) sizes[axis]);
            }
            unsure |= count > 1 && root.axes.get(axis).knownExtent() < 0;
            parallel *= axis != root.steps
                            && (settings.parallel().isEmpty()
                                    || settings.parallel()
                                            .contains(root.axes.get(axis).name()))
                    ? count
                    : 1;
        }
        double[] terms = new double[Term.COUNT];
        double work = 0;
        double memoryBytes = 0;
        double workspace = scratch;
        List<Blocking> stages = new ArrayList<>();
        for (Blocking.Price price : prices) {
            for (int term = 0; term < terms.length; term++) {
                terms[term] += price.terms()[term] * shares;
            }
            work += price.seconds() * shares;
            memoryBytes += price.memoryBytes() * shares;
            workspace += price.workspace();
            stages.add(price.blocking());
        }
        double carrying = root.recurrence == null ? 0 : shares * carrying(stages, boxes, settings.costs());
        terms[Term.L2.slot] += carrying;
        work += carrying;
        double claim = settings.workers() > 1
                        && root.recurrence == null
                        && prices.getFirst().blocking().stage().hottest != null
                ? CLAIM_CYCLES
                : QUIET_CLAIM_CYCLES;
        double entries = blocks * (claim + 40.0 * prices.size()) * settings.cycle();
        work += entries;
        double launch = settings.costs().get(CostConstants.Name.LAUNCH);
        int workers = settings.workers();
        int tasks = workers == 1
                ? 1
                : (int) Math.clamp(Math.min(parallel, work / (GRAIN * launch)), 1, TASKS_A_WORKER * workers);
        // A task is a run of whole blocks, and the last block along an axis may be short.
        double span = Math.min(work, work / shares * blocks / parallel * Math.ceil(parallel / tasks));
        double starts = tasks > 1 ? launch : launch / 4;
        terms[Term.LAUNCH.slot] = entries + starts;
        double divided = (work - span) / workers + span;
        if (tasks > 1) {
            // That bound holds for any order. Equal tasks do better, and are done in whole rounds, unless the call has
            // other extents than were planned for.
            double block = work / shares * blocks / parallel;
            // Even equal blocks take unequal times, and the more workers there are, the later the last one ends.
            double late = unsure ? 0.5 : Math.min(workers / 16.0, 1 / 3.0);
            divided = Math.min(divided, (Math.ceil(parallel / Math.min(workers, tasks)) + late) * block);
        }
        // The others wait for a slow core's last block.
        double waits = starts + (tasks > 1 && settings.costs().unequalCores() ? Math.min(span, work / workers) / 2 : 0);
        double reading = memoryBytes / settings.costs().get(CostConstants.Name.TOTAL_BANDWIDTH);
        double seconds = Math.max(divided, reading) + waits;
        // That bandwidth differs tenfold between machines, so a plan must not leave workers idle on the strength of it.
        double cost = reading > divided ? Math.sqrt(seconds * (divided + waits)) : seconds;
        // Folds hide the traffic of any scratch, so one worker would as soon hold gigabytes of attention's scores.
        double oversize = scratch / (ROOMY_CACHES * settings.costs().get(CostConstants.Name.L2_BYTES));
        if (oversize > 1 && root.hottest != null) {
            cost *= 1 + OVERSIZE_SHARE * StrictMath.log(oversize);
        }
        return new Blocks(
                sizes, stages, boxes, tasks, terms, work, span, seconds, cost, workspace * Math.min(workers, tasks));
    }

    /** Returns what one step of a recurrence waits for its block of the states, whose two slots may not fit the first-level cache. */
    private static double carrying(List<Blocking> stages, List<double[]> boxes, CostConstants costs) {
        double bytes = 0;
        for (int i = 0; i < stages.size(); i++) {
            Profile stage = stages.get(i).stage();
            bytes +=
                    stage.store.array instanceof StateArray ? 2 * stage.outputs(boxes.get(i)) * stage.store.bytes() : 0;
        }
        double missed = Math.clamp(bytes / costs.get(CostConstants.Name.L1_BYTES) - Pricing.USABLE, 0, 1);
        return missed * bytes / costs.get(CostConstants.Name.L2_BANDWIDTH);
    }
}
