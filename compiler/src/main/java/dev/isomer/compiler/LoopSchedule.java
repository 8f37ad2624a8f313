package dev.isomer.compiler;

import dev.isomer.compiler.schedule.Nests;
import java.util.List;
import java.util.Map;

/**
 * How an {@link Algorithm} runs: an immutable list of checked steps on named loops. No step changes a bit of the
 * result, and one that would is refused at that call. A schedule prints as its loop nest.
 *
 * <p>Each stage starts with one loop for each of its axes, then one for each axis that it folds. The loops of the last
 * output go by the axis's name, and those of another stage by {@code STAGE.AXIS}. A fold over one of the stage's own
 * axes is {@code AXIS_fold}. A scan's axis has one loop, which is its fold's. The loops of a scatter's bins and a ranking's
 * places come last. The stages of a {@link State}'s step are computed at the loop that the last of them has along its axis.
 *
 * <p>Unrolled and vectorized loops form the <em>register tile</em>. The stage's expression is evaluated for a whole tile
 * at once, so a fold becomes one loop with a tile of accumulators, and equal loads are shared.
 */
public sealed interface LoopSchedule permits Nests {
    /** Returns the schedule with no steps: each stage in turn, on one thread, an element at a time. */
    static LoopSchedule of(Algorithm algorithm) {
        return of(algorithm, LoopLimits.defaults());
    }

    /** Returns the schedule with no steps, under other limits. */
    static LoopSchedule of(Algorithm algorithm, LoopLimits limits) {
        return Nests.of(algorithm, limits);
    }

    /**
     * Returns a schedule of declared axes alone, for any kernel whose last output has loops of those names and extents.
     * What only an algorithm can tell, such as which axes are sums and which operands there are, is checked when a kernel is compiled.
     */
    static LoopSchedule over(Axis... axes) {
        return over(List.of(axes), LoopLimits.defaults());
    }

    /** Returns a schedule of declared axes alone, under other limits. */
    static LoopSchedule over(List<Axis> axes, LoopLimits limits) {
        return Nests.over(axes, limits);
    }

    /**
     * Cuts a loop whose known extent {@code factor} divides.
     *
     * <pre>
     * for i in 1024    split("i", 256)    for i_outer in 4
     *                                       for i_inner in 256
     * </pre>
     */
    LoopSchedule split(String loop, long factor);

    /**
     * Cuts a loop of any extent, rounding up. The last tile may be short.
     *
     * <pre>
     * for i in 10    tile("i", 4)    for i_tile in 3
     *                                  for i_lane in 4
     * </pre>
     */
    LoopSchedule tile(String loop, long factor);

    /**
     * Puts the named loops of one stage in this order, outermost first, in the places that they held between them.
     *
     * <p>The loop of an outermost fold may move outside the stage's own loops, which blocks it for the cache: the
     * accumulators are then stored and reloaded between its steps.
     */
    LoopSchedule reorder(String... loops);

    /**
     * Runs an axis's innermost loop in vectors of {@code width} lanes, or of the target's lanes if those are fewer.
     * {@code width} must divide the loop's extent, unless only a call can tell that. Up to eight vectors join the register tile together; a longer
     * loop takes one a step, or as many as it is unrolled by.
     */
    LoopSchedule vectorize(String loop, int width);

    /** Takes {@code factor} iterations a step. Those of an axis's innermost loop join the register tile. */
    LoopSchedule unroll(String loop, int factor);

    /** Divides a loop among workers. It and the loops outside it together count the blocks of work. */
    LoopSchedule parallel(String loop);

    /**
     * Gives a loop's iterations to the blocks or the threads of a launch. A stage binds each target at most once. On a
     * CPU a loop bound to blocks is {@link #parallel}, and one bound to threads is a plain loop.
     */
    LoopSchedule bind(String loop, GridAxis target);

    /**
     * Makes a stage read {@code operand} through a copy, widened to 32 bits and laid out as the named loops are, the
     * last one contiguous. Axes of the load that are not named come first.
     *
     * <p>The copy is a new stage, {@code OPERAND_packed} ({@code STAGE_OPERAND_packed} outside the last output), whose
     * loops are already vectorized and which {@link #computeAt} can place.
     */
    LoopSchedule pack(String operand, String... layout);

    /**
     * Computes, in each iteration of {@code loop}, just the part of {@code stage} that the iteration reads, in the
     * worker's own scratch memory. Every reader of the stage must already be computed inside that loop.
     *
     * <pre>
     * for rows.y, rows.x    computeAt("rows", "y_tile")    for y_tile
     * for y_tile                                             for rows.y, rows.x
     *   for y_lane, x                                        for y_lane, x
     * </pre>
     */
    LoopSchedule computeAt(String stage, String loop);

    /**
     * Evaluates a stage wherever it is read, so that it has no loops and no memory. Equal evaluations in one register
     * tile are shared. The stage must have no fold, and must not be stored in fewer than 32 bits.
     *
     * <pre>
     * for rows.y, rows.x    inline("rows")    for y, x
     * for y, x
     * </pre>
     */
    LoopSchedule inline(String stage);

    /**
     * Computes a stage in the loops of another that has the same axes, so that the folds, loads and arithmetic that they have in
     * common are done once. Neither may need the other, and it must come before any step on either. Both are computed whole.
     *
     * <pre>
     * for re.i, re.k    computeWith("re", "im")    for i, k
     * for i, k
     * </pre>
     */
    LoopSchedule computeWith(String stage, String other);

    /**
     * Divides a fold into partial results, with the same bits. They are a new stage, {@code AXIS_partial} ({@code
     * STAGE_AXIS_partial} outside the last output), whose own loops can be vectorized and run in parallel. It must be the
     * first step on its stage. A single result that is the same along some of the stage's axes gets a stage too, {@code AXIS_total}.
     *
     * <p>A minimum, a maximum, an integer sum, a bitwise reduction or a search is cut into parts of {@code size} terms.
     * Each part deals its terms in turn to up to 64 ways, so vectors along the ways load consecutive terms. A fold of
     * several values has a loop {@code AXIS_value} over them too, which should be unrolled.
     *
     * <pre>
     * for k    divide("k", 65536)    for k_partial.k_part, k_partial.k_way, k_partial.k
     *                                for k_part, k_way
     * </pre>
     *
     * <p>A float sum keeps its order, so only its blocks can be divided, with a size of 1.
     *
     * <pre>
     * for k_block, k    divide("k_block", 1)    for k_block_partial.k_block, k_block_partial.k
     *                                           for k_block
     * </pre>
     */
    LoopSchedule divide(String loop, int size);

    /**
     * Beside each load of {@code operand} inside {@code loop}, prefetches what it reads {@code distance} steps on. Where a
     * table chooses the operand's row or page, the later one is looked up in that table.
     *
     * <p>If a step of {@code loop} is a block of tiles or one tile with a fold of known length, or if a packed copy that
     * is computed there reads the operand instead, the prefetches are spread over that step's work, and run on into the next
     * iteration of the loops outside. A block or a copy gets them only for an input that has at most one dimension of
     * unknown size there.
     */
    LoopSchedule prefetch(String operand, String loop, int distance);

    /**
     * Takes each iteration of {@code loop} in runs of indices for which {@code operand} holds one value. The operand is a vector of
     * integers along one of the stage's axes. Within a run, the rows of a register tile share what that value selects, and a stage that
     * is computed at {@code loop} is computed for that value alone.
     *
     * <pre>
     * for m_tile      groupBy("ids", "m_tile")    for m_tile, in runs of ids
     *   for m_lane                                  for m_lane      over one run
     * </pre>
     */
    LoopSchedule groupBy(String operand, String loop);

    /** Returns the steps so far, in order. */
    List<LoopStep> steps();

    /** Returns the loops of every stage in turn, the outermost first. */
    List<LoopAxis> axes();

    /** Returns the most that this schedule may use. */
    LoopLimits limits();

    /** Returns what it uses. */
    LoopLimits usage();

    /**
     * Returns the grid and block sizes of the last output. A bound loop counts its extent, divided by its vectors' width.
     *
     * @param extents by name, those of the axes that only a call can tell
     */
    LaunchSizes launch(Map<String, ? extends Number> extents);

    /** Returns a hash of the first axes and the steps, which is the same in every JVM and every release. */
    long fingerprint();

    /** Returns this schedule as data that can be stored. */
    ScheduleSnapshot snapshot();

    /**
     * Applies a snapshot's steps to this schedule, which must have none and must have the axes that the snapshot started
     * from. An empty schedule, {@code LoopSchedule.over()}, takes those axes from the snapshot. It is refused unless
     * the result is what the snapshot records.
     */
    LoopSchedule replay(ScheduleSnapshot snapshot);
}
