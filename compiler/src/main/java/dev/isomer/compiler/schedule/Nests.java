package dev.isomer.compiler.schedule;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.GridAxis;
import dev.isomer.compiler.LaunchSizes;
import dev.isomer.compiler.LoopAxis;
import dev.isomer.compiler.LoopLimits;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.LoopStep;
import dev.isomer.compiler.ScheduleSnapshot;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Nodes;
import dev.isomer.compiler.lang.Recurrence;
import dev.isomer.compiler.lang.StageArray;
import dev.isomer.compiler.schedule.Directive.Kind;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The implementation of {@link LoopSchedule}. */
public final class Nests implements LoopSchedule {
    /**
     * What the schedules of one chain of steps share.
     *
     * @param declared whether the algorithm only stands in for one, to hold declared axes
     */
    private record Origin(Definition definition, boolean declared, List<AxisRecord> axes, LoopLimits limits) {}

    private final Origin origin;
    private final List<Directive> steps;
    private final List<Nest> nests;
    private final LoopLimits usage;
    private final CodeVariant variant;

    private Nests(Origin origin, List<Directive> steps, List<Nest> nests, LoopLimits usage, CodeVariant variant) {
        this.variant = variant;
        this.origin = origin;
        this.steps = steps;
        this.nests = nests;
        this.usage = usage;
    }

    /** Returns the schedule with no steps, under the highest limits. */
    public static Nests of(Definition definition) {
        return of(definition, LoopLimits.highest());
    }

    /** See {@link LoopSchedule#of}. */
    public static Nests of(Algorithm algorithm, LoopLimits limits) {
        Definition definition = (Definition) algorithm;
        List<Nest> nests = new ArrayList<>();
        for (StageArray stage : definition.stages()) {
            Nest nest = Nest.of(stage, prefix(definition, stage));
            Recurrence recurrence = definition.recurrence(stage);
            if (recurrence != null) {
                nest = recurrence.host().equals(stage)
                        ? nest.ledBy(recurrence.axis())
                        : nest.computedAt(prefix(definition, recurrence.host())
                                + recurrence.axis().name());
            }
            nests.add(nest);
        }
        return start(definition, false, nests, limits);
    }

    private static String prefix(Definition definition, StageArray stage) {
        return stage.equals(definition.outputs().getLast()) ? "" : stage.name() + ".";
    }

    /** See {@link LoopSchedule#over}. */
    public static Nests over(List<Axis> axes, LoopLimits limits) {
        Set<String> names = new HashSet<>();
        List<Loop> loops = new ArrayList<>();
        for (Axis axis : axes) {
            Nodes.require(names.add(axis.name()), "a schedule has two axes named " + axis.name());
            loops.add(Loop.whole(axis.name(), axis.name(), false, ((AxisNode) axis).knownExtent()));
        }
        return declaring(Map.of("", loops), limits);
    }

    /** Returns a schedule of declared axes that starts from the loops of a snapshot's source. */
    static Nests from(List<AxisRecord> source, LoopLimits limits) {
        Map<String, List<Loop>> stages = new LinkedHashMap<>();
        for (AxisRecord axis : source) {
            String prefix = axis.name().substring(0, axis.name().indexOf('.') + 1);
            String name = axis.name().substring(prefix.length());
            stages.computeIfAbsent(prefix, _ -> new ArrayList<>())
                    .add(Loop.whole(axis.name(), name, false, axis.count()));
        }
        return declaring(stages, limits);
    }

    /** Takes each stage's loops by their prefix. */
    private static Nests declaring(Map<String, List<Loop>> stages, LoopLimits limits) {
        List<Nest> nests = new ArrayList<>();
        stages.forEach((prefix, loops) -> {
            String name = prefix.isEmpty() ? "axes" : prefix.substring(0, prefix.length() - 1);
            nests.add(
                    Nest.of(StageArray.of(name, List.of(), Expr.of(0)), prefix).withLoops(loops));
        });
        return start(Definition.of("axes", List.of(Stage.of("axes", List.of(), Expr.of(0)))), true, nests, limits);
    }

    private static Nests start(Definition definition, boolean declared, List<Nest> nests, LoopLimits limits) {
        LoopLimits usage = Usage.of(nests, 0, number(nests, 0), limits, "A schedule of " + definition.name());
        return new Nests(
                new Origin(definition, declared, records(nests), limits), List.of(), nests, usage, CodeVariant.PLAIN);
    }

    /** Gives the new loops their ids, in place, and returns the next id. */
    private static int number(List<Nest> nests, int first) {
        int next = first;
        for (int i = 0; i < nests.size(); i++) {
            List<Loop> loops = new ArrayList<>();
            int before = next;
            for (Loop loop : nests.get(i).loops()) {
                loops.add(loop.id() < 0 ? loop.numbered(next++) : loop);
            }
            if (next > before) {
                nests.set(i, nests.get(i).withLoops(loops));
            }
        }
        return next;
    }

    /** Returns the schedule that {@code step} leaves with these nests. */
    Nests after(Directive step, List<Nest> changed) {
        List<Directive> more = new ArrayList<>(steps);
        more.add(step);
        int ids = number(changed, usage.axisIds());
        return new Nests(origin, more, changed, Usage.of(changed, more.size(), ids, limits(), step), variant);
    }

    /** Returns these steps applied to another algorithm, which must have the loops that they name. */
    public Nests appliedTo(Definition other) {
        if (other.equals(definition())) {
            return this;
        }
        Nests applied = of(other);
        for (AxisRecord axis : declared() ? origin.axes() : List.<AxisRecord>of()) {
            Nest nest = applied.owner(axis.name());
            long extent = nest == null
                    ? -1
                    : nest.loops().get(position(nest, axis.name())).extent();
            if (nest == null || (axis.count() >= 0 && extent != axis.count())) {
                throw new IsomerException(
                        Reason.UNKNOWN_AXIS,
                        "The schedule does not apply to " + other.name() + ", which has no loop " + axis + ".\n"
                                + applied.toString().indent(4) + "Declare axes from among these.");
            }
        }
        for (Directive step : steps) {
            applied = applied.then(step);
        }
        return applied;
    }

    /** Returns the same loops, for calls that need another variant of their code. */
    public Nests as(CodeVariant other) {
        return new Nests(origin, steps, nests, usage, other);
    }

    public CodeVariant variant() {
        return variant;
    }

    /** Returns the indices that lowering must clamp, besides those that it always does. */
    public Set<Node> guarded() {
        return variant.guarded();
    }

    /** Applies one step. */
    public Nests then(Directive step) {
        return new Edit(this, step).apply();
    }

    boolean declared() {
        return origin.declared();
    }

    /** Returns whether a stage is to be computed at this loop, once there is an algorithm. */
    boolean waitsOn(Loop loop) {
        for (Directive step : steps) {
            if (step.kind() == Kind.COMPUTE_AT && step.names().getLast().equals(loop.name())) {
                return true;
            }
        }
        return false;
    }

    /** Returns the operand in whose runs a loop is taken, if any. */
    public @Nullable String groupedBy(Loop loop) {
        for (Directive step : steps) {
            if (step.kind() == Kind.GROUP_BY && step.names().getLast().equals(loop.name())) {
                return step.names().getFirst();
            }
        }
        return null;
    }

    /** Returns whether any loop of a stage is taken in runs. */
    public boolean grouped(Nest nest) {
        return nest.loops().stream().anyMatch(loop -> groupedBy(loop) != null);
    }

    @Override
    public Nests split(String loop, long factor) {
        return then(new Directive(Kind.SPLIT, List.of(loop), factor));
    }

    @Override
    public Nests tile(String loop, long factor) {
        return then(new Directive(Kind.TILE, List.of(loop), factor));
    }

    @Override
    public Nests reorder(String... loops) {
        return then(new Directive(Kind.REORDER, List.of(loops), 0));
    }

    @Override
    public Nests vectorize(String loop, int width) {
        return then(new Directive(Kind.VECTORIZE, List.of(loop), width));
    }

    @Override
    public Nests unroll(String loop, int factor) {
        return then(new Directive(Kind.UNROLL, List.of(loop), factor));
    }

    @Override
    public Nests parallel(String loop) {
        return then(new Directive(Kind.PARALLEL, List.of(loop), 0));
    }

    @Override
    public Nests bind(String loop, GridAxis target) {
        return then(new Directive(Kind.BIND, List.of(loop, target.name()), 0));
    }

    @Override
    public Nests pack(String operand, String... layout) {
        List<String> names = new ArrayList<>(List.of(layout));
        names.addFirst(operand);
        return then(new Directive(Kind.PACK, List.copyOf(names), 0));
    }

    @Override
    public Nests computeAt(String stage, String loop) {
        return then(new Directive(Kind.COMPUTE_AT, List.of(stage, loop), 0));
    }

    @Override
    public Nests inline(String stage) {
        return then(new Directive(Kind.INLINE, List.of(stage), 0));
    }

    @Override
    public Nests computeWith(String stage, String other) {
        return then(new Directive(Kind.COMPUTE_WITH, List.of(stage, other), 0));
    }

    @Override
    public Nests divide(String loop, int size) {
        return then(new Directive(Kind.DIVIDE, List.of(loop), size));
    }

    @Override
    public Nests prefetch(String operand, String loop, int distance) {
        return then(new Directive(Kind.PREFETCH, List.of(operand, loop), distance));
    }

    @Override
    public Nests groupBy(String operand, String loop) {
        return then(new Directive(Kind.GROUP_BY, List.of(operand, loop), 0));
    }

    @Override
    public List<LoopStep> steps() {
        return List.copyOf(steps);
    }

    @Override
    public List<LoopAxis> axes() {
        return List.copyOf(records());
    }

    List<AxisRecord> records() {
        return records(nests);
    }

    private static List<AxisRecord> records(List<Nest> nests) {
        List<AxisRecord> records = new ArrayList<>();
        for (Nest nest : nests) {
            for (Loop loop : nest.loops()) {
                records.add(AxisRecord.of(nest, loop));
            }
        }
        return records;
    }

    @Override
    public LoopLimits limits() {
        return origin.limits();
    }

    @Override
    public LoopLimits usage() {
        return usage;
    }

    @Override
    public LaunchSizes launch(Map<String, ? extends Number> extents) {
        return Grid.launch(origin.axes(), records(), extents);
    }

    @Override
    public long fingerprint() {
        return Snapshot.fingerprint(origin.axes(), steps);
    }

    @Override
    public Snapshot snapshot() {
        return new Snapshot(origin.axes(), steps, records(), usage, fingerprint());
    }

    @Override
    public Nests replay(ScheduleSnapshot snapshot) {
        return ((Snapshot) snapshot).replayOnto(this);
    }

    public Definition definition() {
        return origin.definition();
    }

    public List<Directive> stepList() {
        return steps;
    }

    /** Returns a nest for each stage and packed copy, each after those that it reads. */
    public List<Nest> nests() {
        return nests;
    }

    /** Returns the nest that has the loop of this name. */
    public @Nullable Nest owner(String loop) {
        for (Nest nest : nests) {
            if (position(nest, loop) >= 0) {
                return nest;
            }
        }
        return null;
    }

    static int position(Nest nest, String loop) {
        for (int i = 0; i < nest.loops().size(); i++) {
            if (nest.loops().get(i).name().equals(loop)) {
                return i;
            }
        }
        return -1;
    }

    /** Returns the stages that are computed at this very loop, each after those that it reads. */
    public List<Nest> guests(Loop loop) {
        List<Nest> guests = new ArrayList<>();
        for (Nest nest : nests) {
            if (loop.name().equals(nest.host())) {
                guests.add(nest);
            }
        }
        return guests;
    }

    /** Returns whether a stage loads from the array of this name, itself or through the stages that it inlines. */
    public boolean reads(Nest reader, String array) {
        Set<String> sought = new HashSet<>(Set.of(array));
        for (Nest nest : nests) {
            if (nest.inlined() && sought.stream().anyMatch(nest::reads)) {
                sought.add(nest.stage().name());
            }
        }
        return sought.stream().anyMatch(reader::reads);
    }

    /** Returns whether {@code nest} is evaluated within an iteration of the named loop. */
    public boolean inside(Nest nest, String loop) {
        if (position(nest, loop) >= 0) {
            return true;
        }
        for (String at = nest.host(); at != null; ) {
            Nest host = owner(at);
            if (host == null) {
                return false;
            }
            int position = position(host, loop);
            if (position >= 0) {
                return position <= position(host, at);
            }
            at = host.host();
        }
        return false;
    }

    /**
     * Returns the loops that surround the register tile: the stage's own, and those of a fold moved among them.
     *
     * @param threaded whether a loop that is bound to threads takes one step in each
     */
    public List<Loop> outerLoops(Nest nest, boolean threaded) {
        if (InnerPacks.of(this, nest, threaded)) {
            return nest.loops().stream().filter(loop -> !loop.fold()).toList();
        }
        List<Loop> loops = new ArrayList<>(nest.loops());
        if (tabulates(nest)) {
            loops.removeAll(sweptLoops(nest));
        }
        return surrounding(loops);
    }

    private static List<Loop> sweptLoops(Nest nest) {
        return nest.stage().swept().stream()
                .map(axis -> nest.parts(axis.name()).getLast())
                .toList();
    }

    /**
     * Returns whether the stage's scatter or ranking fills a table within the register tile, which the innermost loops of its
     * bins or places then read. Otherwise each bin takes every term, as any fold's output does.
     */
    public boolean tabulates(Nest nest) {
        Fold fold = nest.stage().sweep();
        if (fold == null || fold.role() == Fold.Role.SCAN) {
            return false;
        }
        int terms = nest.loops().indexOf(nest.parts(nest.axisName(fold)).getLast());
        List<Loop> others = new ArrayList<>(nest.loops());
        for (Loop loop : sweptLoops(nest)) {
            if (nest.loops().indexOf(loop) < terms
                    || !loop.plain()
                    || !guests(loop).isEmpty()) {
                return false;
            }
            others.remove(loop);
        }
        for (Loop loop : others) {
            // The points of a tile take their terms together.
            boolean apart = fold.from().free().contains(nest.ownAxis(loop.axis()));
            if (!loop.fold() && apart && (loop.width() > 0 || loop.unroll() > 0)) {
                return false;
            }
        }
        return surrounding(others).stream().noneMatch(Loop::fold);
    }

    private List<Loop> surrounding(List<Loop> loops) {
        List<Loop> outer = new ArrayList<>();
        boolean surrounds = false;
        for (Loop loop : loops.reversed()) {
            surrounds |= (!loop.fold() && !loop.absorbed())
                    || loop.parallel()
                    || !guests(loop).isEmpty();
            if (surrounds || !loop.fold()) {
                outer.addFirst(loop);
            }
        }
        return outer;
    }

    @Override
    public String toString() {
        return Outline.of(this, null);
    }
}
