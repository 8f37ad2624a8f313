package dev.isomer.compiler.schedule;

import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.lang.StageArray;
import dev.isomer.compiler.schedule.Step.Kind;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The implementation of {@link LoopSchedule}. */
public final class Nests implements LoopSchedule {
    private final Definition definition;
    private final List<Step> steps;
    private final List<Nest> nests;

    Nests(Definition definition, List<Step> steps, List<Nest> nests) {
        this.definition = definition;
        this.steps = steps;
        this.nests = nests;
    }

    /** See {@link LoopSchedule#of}. */
    public static Nests of(Definition definition) {
        List<Nest> nests = new ArrayList<>();
        for (StageArray stage : definition.stages()) {
            boolean last = stage.equals(definition.outputs().getLast());
            nests.add(Nest.of(stage, last ? "" : stage.name() + "."));
        }
        return new Nests(definition, List.of(), nests);
    }

    /** Returns these steps applied to another algorithm, which must have the loops that they name. */
    public Nests appliedTo(Definition other) {
        if (other.equals(definition)) {
            return this;
        }
        Nests applied = of(other);
        for (Step step : steps) {
            applied = applied.then(step);
        }
        return applied;
    }

    private Nests then(Step step) {
        return new Edit(this, step).apply();
    }

    @Override
    public Nests split(String loop, long factor) {
        return then(new Step(Kind.SPLIT, List.of(loop), factor));
    }

    @Override
    public Nests tile(String loop, long factor) {
        return then(new Step(Kind.TILE, List.of(loop), factor));
    }

    @Override
    public Nests reorder(String... loops) {
        return then(new Step(Kind.REORDER, List.of(loops), 0));
    }

    @Override
    public Nests vectorize(String loop, int width) {
        return then(new Step(Kind.VECTORIZE, List.of(loop), width));
    }

    @Override
    public Nests unroll(String loop, int factor) {
        return then(new Step(Kind.UNROLL, List.of(loop), factor));
    }

    @Override
    public Nests parallel(String loop) {
        return then(new Step(Kind.PARALLEL, List.of(loop), 0));
    }

    @Override
    public Nests pack(String operand, String... layout) {
        List<String> names = new ArrayList<>(List.of(layout));
        names.addFirst(operand);
        return then(new Step(Kind.PACK, List.copyOf(names), 0));
    }

    @Override
    public Nests computeAt(String stage, String loop) {
        return then(new Step(Kind.COMPUTE_AT, List.of(stage, loop), 0));
    }

    @Override
    public Nests prefetch(String operand, String loop, int distance) {
        return then(new Step(Kind.PREFETCH, List.of(operand, loop), distance));
    }

    public Definition definition() {
        return definition;
    }

    public List<Step> stepList() {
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

    /** Returns the loops that surround the register tile: the stage's own, and those of a fold moved among them. */
    public List<Loop> outerLoops(Nest nest) {
        List<Loop> outer = new ArrayList<>();
        boolean surrounds = false;
        for (Loop loop : nest.loops().reversed()) {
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
