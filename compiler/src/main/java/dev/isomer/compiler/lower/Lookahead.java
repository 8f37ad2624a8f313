package dev.isomer.compiler.lower;

import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Bounds;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.InputArray;
import dev.isomer.compiler.lang.Intervals;
import dev.isomer.compiler.lang.Intervals.Interval;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.schedule.Nest;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Prefetches what a later iteration of a loop will read, while this iteration computes. A copy, or the first row of
 * tiles, waits for memory with the arithmetic units idle, so its cache lines are dealt out evenly among the steps of the
 * loops that compute.
 */
final class Lookahead {
    private static final int LINE_BYTES = 64;

    /** Positions among the lines are fixed-point numbers, as a step usually has less than one line to fetch. */
    private static final long UNIT = 1 << 12;

    private static final long MOST_LINES = 1 << 16;

    /** What is read in place is used by few tiles, so each unrolled step has several lines to fetch. */
    private static final int BURST = 4;

    private static final long FEW_LINES = 1024;

    /** Up to here, a step fetches just its share, if that is a constant. */
    private static final int MOST_BURST = 32;

    /** One dimension of the region: so many lines, each {@code stride} elements after the last. */
    private record Run(Index count, Index stride) {}

    private final Access first;

    /** From the one that changes fastest. All but the last have a constant count. */
    private final List<Run> runs;

    /** The lines that a step fetches, one after the other. */
    private final int burst;

    private Lookahead(Access first, List<Run> runs, int burst) {
        this.burst = burst;
        this.first = first;
        this.runs = runs;
    }

    /** Returns {@code body} with prefetches of what {@code guest} reads of an operand while its axes run over {@code region}, or whole. A gather gets none: finding its address would itself load, and perhaps out of range. */
    static List<Stmt> spread(
            Unit unit, Emitter code, Nest guest, String operand, Map<Node, Box> region, List<Stmt> body) {
        for (Node node : guest.stage().nodes()) {
            if (node.form() instanceof Form.Load load && foresees(node, operand)) {
                Point point = new Point(null);
                Map<Node, Box> axes = new HashMap<>();
                for (Node free : node.free()) {
                    Index extent = unit.memory().extent((AxisNode) free);
                    Box box = region.getOrDefault(free, new Box(Index.ZERO, extent));
                    axes.put(free, box);
                    point.bind(free, box.start().min(extent.plus(-1)).max(Index.ZERO));
                }
                List<Run> runs = runs(unit, load, Regions.intervals(unit, axes));
                if (runs.isEmpty()) {
                    return body;
                }
                Lookahead ahead = new Lookahead(
                        new Expressions(unit, guest, code, null).access(load, point),
                        runs,
                        guest.folds().isEmpty() ? 1 : BURST);
                Index lines = Index.ONE;
                for (Run run : runs) {
                    lines = lines.times(run.count());
                }
                // A tile's steps must know how many lines they have, so the last tile counts as whole.
                long most = Bounds.high(lines);
                Index share = most <= FEW_LINES
                        ? Index.of(most * UNIT)
                        : code.let(
                                lines.min(Index.of(MOST_LINES)).max(Index.ZERO).times(UNIT));
                return ahead.deal(body, Index.ZERO, share, false);
            }
        }
        return body;
    }

    private static boolean foresees(Node node, String operand) {
        return node.form() instanceof Form.Load load
                && load.array().name().equals(operand)
                && load.array() instanceof InputArray
                && node.free().stream().allMatch(AxisNode.class::isInstance)
                && load.operands().stream().allMatch(Node::structural);
    }

    /** Returns whether a stage's tile has one fold, with a known number of steps to deal the next tile's lines among. */
    static boolean suitsTile(Nest nest, String operand) {
        if (nest.folds().size() != 1) {
            return false;
        }
        Fold fold = nest.folds().getFirst();
        return fold.axis().knownExtent()
                        >= 2L
                                * fold.step()
                                * nest.parts(nest.axisName(fold)).getLast().unroll()
                && nest.stage().nodes().stream().anyMatch(node -> foresees(node, operand));
    }

    /** Returns no runs for a region that has two dimensions of unknown size. */
    private static List<Run> runs(Unit unit, Form.Load load, Intervals<Index> intervals) {
        Storage storage = unit.memory().of(load.array());
        long perLine = LINE_BYTES / storage.type().bytes();
        List<Run> runs = new ArrayList<>();
        for (int d = load.operands().size() - 1; d >= 0; d--) {
            Interval<Index> interval = intervals.of(load.operands().get(d));
            if (interval.low() != null && interval.high() != null) {
                Index length = interval.high().minus(interval.low()).plus(1);
                Index stride = storage.strides().get(d);
                Run run = stride.equals(Index.ONE)
                        ? new Run(length.ceilDiv(perLine), Index.of(perLine))
                        : new Run(length, stride);
                boolean continues = !runs.isEmpty()
                        && runs.getLast().count().isConstant()
                        && runs.getLast().stride().times(runs.getLast().count()).equals(stride);
                if (continues) {
                    Run inner = runs.removeLast();
                    run = new Run(inner.count().times(length), inner.stride());
                }
                runs.add(run);
            }
        }
        runs.sort((a, b) -> Long.compare(Bounds.high(a.count()), Bounds.high(b.count())));
        for (int i = 0; i < runs.size() - 1; i++) {
            long bound = Bounds.high(runs.get(i).count());
            if (bound > MOST_LINES) {
                return List.of();
            }
            runs.set(i, new Run(Index.of(Math.max(1, bound)), runs.get(i).stride()));
        }
        return runs;
    }

    /** Gives the lines from {@code start} on, {@code share} of them, to the first loop, whichever way a branch goes. */
    private List<Stmt> deal(List<Stmt> body, Index start, Index share, boolean inLoop) {
        List<Stmt> out = new ArrayList<>(body);
        for (int i = 0; i < out.size(); i++) {
            if (out.get(i) instanceof Stmt.Loop loop) {
                Index each = share.div(loop.to().minus(loop.from()).max(Index.ONE));
                Index own = start.plus(each.times(Index.of(loop.counter()).minus(loop.from())));
                out.set(
                        i,
                        new Stmt.Loop(
                                loop.counter(),
                                loop.from(),
                                loop.to(),
                                loop.setup(),
                                deal(loop.body(), own, each, true)));
                return out;
            } else if (out.get(i) instanceof Stmt.If branch && loops(branch.then())) {
                out.set(
                        i,
                        new Stmt.If(
                                branch.left(),
                                branch.right(),
                                deal(branch.then(), start, share, inLoop),
                                loops(branch.otherwise())
                                        ? deal(branch.otherwise(), start, share, inLoop)
                                        : branch.otherwise()));
                return out;
            } else if (out.get(i) instanceof Stmt.Block block && loops(block.body())) {
                out.set(i, new Stmt.Block(deal(block.body(), start, share, inLoop)));
                return out;
            }
        }
        Index number = start.div(UNIT);
        Access line = line(number);
        long most = Math.ceilDiv(share.constant(), UNIT);
        boolean exact = share.isConstant() && most <= MOST_BURST;
        for (int i = 0; inLoop && i < (exact ? most : burst); i++) {
            Access next = exact
                    ? line(number.plus(i))
                    : line.at(line.index().plus(runs.getFirst().stride().times(i)));
            out.add(i, new Stmt.Prefetch(next, Stmt.Locality.SECOND_LEVEL));
        }
        return out;
    }

    private static boolean loops(List<Stmt> body) {
        for (Stmt stmt : body) {
            if (stmt instanceof Stmt.Loop
                    || (stmt instanceof Stmt.If branch && loops(branch.then()))
                    || (stmt instanceof Stmt.Block block && loops(block.body()))) {
                return true;
            }
        }
        return false;
    }

    private Access line(Index number) {
        Index index = first.index();
        Index rest = number;
        for (Run run : runs.subList(0, runs.size() - 1)) {
            index = index.plus(rest.mod(run.count()).times(run.stride()));
            rest = rest.div(run.count());
        }
        return first.at(index.plus(rest.times(runs.getLast().stride())));
    }
}
