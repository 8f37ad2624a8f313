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
    static final int LINE_BYTES = 64;

    /** Positions among the lines are fixed-point numbers, as a step usually has less than one line to fetch. */
    private static final long UNIT = 1 << 12;

    static final long MOST_LINES = 1 << 16;

    /** What is read in place is used by few tiles, so each unrolled step has several lines to fetch. */
    private static final int BURST = 4;

    private static final long FEW_LINES = 1024;

    /** Up to here, a step fetches just its share, if that is a constant. */
    private static final int MOST_BURST = 32;

    /** One dimension of the region: so many lines, each {@code stride} elements after the last. */
    private record Run(Index count, Index stride) {}

    interface Fetch {
        /**
         * Returns the prefetches of one step of an innermost loop.
         *
         * @param number that of the step's first line
         * @param share how many lines are the step's, in fixed point
         */
        List<Stmt> lines(Index number, Index share, List<Stmt> step);
    }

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

    /** Returns {@code body} with prefetches of what {@code guest} reads of an operand while its axes run over {@code region}, or whole. */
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
                Intervals<Index> intervals = Regions.intervals(unit, axes);
                if (GatherLookahead.gathered(load) >= 0) {
                    GatherLookahead rows = GatherLookahead.of(unit, load, intervals);
                    return rows == null ? body : rows.spread(code, body);
                }
                List<Run> runs = runs(unit, load, intervals);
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
                return deal(body, share(code, lines), (number, share, _) -> ahead.fetch(number, share));
            }
        }
        return body;
    }

    private static boolean foresees(Node node, String operand) {
        return node.form() instanceof Form.Load load
                && load.array().name().equals(operand)
                && load.array() instanceof InputArray
                && node.free().stream().allMatch(AxisNode.class::isInstance)
                && (load.operands().stream().allMatch(Node::structural) || GatherLookahead.gathered(load) >= 0);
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

    /** Returns a number of lines in fixed point. A tile's steps must know how many they have, so the last tile counts as whole. */
    static Index share(Emitter code, Index lines) {
        long most = Bounds.high(lines);
        return most <= FEW_LINES
                ? Index.of(most * UNIT)
                : code.let(lines.min(Index.of(MOST_LINES)).max(Index.ZERO).times(UNIT));
    }

    /** Returns {@code body} with a {@link #share} of lines dealt among the steps of its loops. */
    static List<Stmt> deal(List<Stmt> body, Index share, Fetch fetch) {
        return deal(body, Index.ZERO, share, false, fetch);
    }

    /** Gives the lines from {@code start} on, {@code share} of them, to the first loop, whichever way a branch goes. */
    private static List<Stmt> deal(List<Stmt> body, Index start, Index share, boolean inLoop, Fetch fetch) {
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
                                deal(loop.body(), own, each, true, fetch)));
                return out;
            } else if (out.get(i) instanceof Stmt.If branch && loops(branch.then())) {
                out.set(
                        i,
                        new Stmt.If(
                                branch.left(),
                                branch.right(),
                                deal(branch.then(), start, share, inLoop, fetch),
                                loops(branch.otherwise())
                                        ? deal(branch.otherwise(), start, share, inLoop, fetch)
                                        : branch.otherwise()));
                return out;
            } else if (out.get(i) instanceof Stmt.Block block && loops(block.body())) {
                out.set(i, new Stmt.Block(deal(block.body(), start, share, inLoop, fetch)));
                return out;
            }
        }
        if (inLoop) {
            out.addAll(0, fetch.lines(start.div(UNIT), share, body));
        }
        return out;
    }

    private List<Stmt> fetch(Index number, Index share) {
        Access line = line(number);
        long most = Math.ceilDiv(share.constant(), UNIT);
        boolean exact = share.isConstant() && most <= MOST_BURST;
        List<Stmt> out = new ArrayList<>();
        for (int i = 0; i < (exact ? most : burst); i++) {
            Access next = exact
                    ? line(number.plus(i))
                    : line.at(line.index().plus(runs.getFirst().stride().times(i)));
            out.add(new Stmt.Prefetch(next, Stmt.Locality.SECOND_LEVEL));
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
