package dev.isomer.compiler.plan;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Plan;
import dev.isomer.compiler.launch.Binding;
import dev.isomer.compiler.launch.Workspaces;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.runtime.TraceEvent;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/** The implementation of {@link Plan}. Its schedule and its exact workspace are worked out when they are first asked for. */
public final class Candidate implements Plan {
    private final Nests plain;
    private final Binding binding;
    private final List<Blocks> phases;
    private final Settings settings;
    private final double operations;
    private final double operandBytes;
    private final double sharedBytes;

    /** Threads that race to fill these compute the same. */
    private volatile @Nullable Nests loops;

    private volatile long workspace = -1;
    private Optional<TraceEvent.Downgrade> downgrade = Optional.empty();

    /** The phases are in the order of their stages, from the last output backwards. */
    Candidate(Nests plain, Binding binding, List<Blocks> phases, Settings settings, double operandBytes) {
        this.plain = plain;
        this.binding = binding;
        this.phases = phases;
        this.settings = settings;
        this.operandBytes = operandBytes;
        double count = 0;
        double shared = 0;
        for (Blocks phase : phases) {
            for (Blocking blocking : phase.stages()) {
                count += Profile.operations(blocking.stage().body)
                        * blocking.stage().outputs(blocking.stage().extents);
            }
            Profile root = phase.stages().getFirst().stage();
            shared += plain.definition().isOutput(root.nest.stage()) ? 0 : root.bytes();
        }
        this.operations = count;
        this.sharedBytes = shared;
    }

    @Override
    public Algorithm algorithm() {
        return plain.definition();
    }

    @Override
    public Nests loops() {
        Nests known = loops;
        if (known == null) {
            known = PlannedSteps.of(plain, phases, settings);
            loops = known;
        }
        return known;
    }

    /** Returns about how much workspace it needs, without lowering it. */
    double roughWorkspace() {
        return sharedBytes + sum(Blocks::workspace);
    }

    /** Returns its arithmetic and stores as a multiple of those that computing each element once would take. */
    double recomputation() {
        double once = 0;
        double done = 0;
        for (Blocks phase : phases) {
            Profile root = phase.stages().getFirst().stage();
            double blocks =
                    root.outputs(root.extents) / root.outputs(phase.boxes().getFirst());
            for (int i = 0; i < phase.stages().size(); i++) {
                Profile stage = phase.stages().get(i).stage();
                double each = Profile.operations(stage.body) + 1;
                once += each * stage.outputs(stage.extents);
                done += each * blocks * stage.outputs(phase.boxes().get(i));
            }
        }
        return done / once;
    }

    private double sum(ToDoubleFunction<Blocks> part) {
        double sum = 0;
        for (Blocks phase : phases) {
            sum += part.applyAsDouble(phase);
        }
        return sum;
    }

    @Override
    public boolean packed() {
        return roughWorkspace() > 0;
    }

    @Override
    public Map<String, Long> division() {
        Blocks last = phases.getFirst();
        Profile root = last.stages().getFirst().stage();
        Map<String, Long> division = new LinkedHashMap<>();
        for (int axis = 0; axis < root.own; axis++) {
            if (last.sizes()[axis] > 0 && last.boxes().getFirst()[axis] < root.extents[axis]) {
                division.put(root.axes.get(axis).name(), last.sizes()[axis]);
            }
        }
        return division;
    }

    /** One phase: {@code work} seconds, over extents that are cut into blocks of these sizes. */
    public record Cut(List<Double> extents, List<Double> sizes, double work) {}

    /** Returns how each phase is cut, for a simulation of the workers. */
    public List<Cut> cuts() {
        List<Cut> cuts = new ArrayList<>();
        for (Blocks phase : phases) {
            Profile root = phase.stages().getFirst().stage();
            cuts.add(new Cut(
                    Arrays.stream(root.extents, 0, root.own).boxed().toList(),
                    Arrays.stream(phase.boxes().getFirst(), 0, root.own).boxed().toList(),
                    phase.work()));
        }
        return cuts;
    }

    @Override
    public int tasks() {
        int most = 1;
        for (Blocks phase : phases) {
            most = Math.max(most, phase.tasks());
        }
        return most;
    }

    @Override
    public double work() {
        return sum(Blocks::work);
    }

    @Override
    public double span() {
        return sum(Blocks::span);
    }

    @Override
    public double seconds() {
        return sum(Blocks::seconds);
    }

    /** See {@link Blocks#cost}. */
    double cost() {
        return sum(Blocks::cost);
    }

    @Override
    public Map<String, Double> terms() {
        Map<String, Double> terms = new LinkedHashMap<>();
        for (Term term : Term.values()) {
            terms.put(term.label, sum(phase -> phase.terms()[term.slot]));
        }
        return terms;
    }

    @Override
    public double operations() {
        return operations;
    }

    @Override
    public double operandBytes() {
        return operandBytes;
    }

    @Override
    public long workspaceBytes() {
        if (workspace < 0) {
            workspace = packed() ? Workspaces.bytes(loops(), settings.target(), binding, settings.workers()) : 0;
        }
        return workspace;
    }

    @Override
    public Optional<TraceEvent.Downgrade> downgrade() {
        return downgrade;
    }

    void downgradedFrom(Candidate faster) {
        downgrade =
                Optional.of(overBudget(faster, packed() ? "one with a smaller workspace" : "a direct one", settings));
    }

    /** Returns the event that says what runs in place of a faster plan, whose workspace the budget forbids. */
    static TraceEvent.Downgrade overBudget(Plan faster, String effective, Settings settings) {
        return new TraceEvent.Downgrade(
                "a packed " + faster.algorithm().name(),
                effective,
                "it would take " + faster.workspaceBytes() + " bytes of workspace, and the budget is "
                        + settings.budget());
    }

    /** Returns a line on each stage that folds: its register tile, and any copy that it reads. */
    public List<String> choices() {
        List<String> lines = new ArrayList<>();
        for (Blocks phase : phases.reversed()) {
            for (Blocking blocking : phase.stages().reversed()) {
                RegisterTile tile = blocking.tile();
                Traffic source = tile.columns;
                if (source != null) {
                    lines.add("registers " + blocking.stage().nest.stage() + "[" + tile + "]: "
                            + tile.vectors * tile.rows * tile.besides + " accumulators of "
                            + settings.target().registers() + ", " + source.array
                            + (tile.packs ? " packed" : " read in place"));
                }
            }
        }
        return lines;
    }

    @Override
    public String toString() {
        List<String> parts = new ArrayList<>();
        terms().forEach((name, seconds) -> {
            if (seconds >= work() / 200) {
                parts.add(name + " " + time(seconds));
            }
        });
        return algorithm().name() + "  " + settings.target().name() + ", " + settings.workers()
                + (settings.workers() == 1 ? " worker, " : " workers, ")
                + (packed() ? "packed" : "direct") + ", " + tasks() + (tasks() == 1 ? " task" : " tasks")
                + (division().isEmpty() ? "" : " of blocks " + division()) + "\n"
                + loops().toString().indent(2) + String.join("\n", choices()).indent(2)
                + "  predicted " + time(seconds()) + "; work " + time(work()) + " (" + String.join(", ", parts)
                + "), span " + time(span()) + "\n"
                + "  workspace " + workspaceBytes() + " B\n";
    }

    /** Returns a time to three digits, in the unit that suits it. */
    public static String time(double seconds) {
        return seconds >= 1
                ? String.format(Locale.ROOT, "%.2f s", seconds)
                : String.format(
                        Locale.ROOT, seconds >= 1e-3 ? "%.3g ms" : "%.3g us", seconds * (seconds >= 1e-3 ? 1e3 : 1e6));
    }
}
