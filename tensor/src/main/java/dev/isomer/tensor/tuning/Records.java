package dev.isomer.tensor.tuning;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.CostConstants;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Plan;
import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.compiler.schedule.AxisRecord;
import dev.isomer.compiler.schedule.Snapshot;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.TraceEvent.Downgrade;
import dev.isomer.runtime.TraceSink;
import dev.isomer.tensor.engine.Kernels;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What a tuning file holds for one CPU and target. A record is checked when a kernel first asks for it. Thread-safe. */
public final class Records {
    /**
     * One record.
     *
     * @param place where it lies, in the words of a notice
     * @param form the fingerprint of the algorithm, among its recipe's forms, that it schedules
     */
    record Entry(String place, long form, Snapshot schedule) {}

    private final Map<Key, Entry> entries;
    private final CostConstants costs;

    /** Both are guarded by {@code this}. */
    private final Set<Downgrade> skipped;

    private @Nullable Consumer<Downgrade> listener;

    Records(Map<Key, Entry> entries, CostConstants costs, List<Downgrade> skipped) {
        this.entries = entries;
        this.costs = costs;
        this.skipped = new LinkedHashSet<>(skipped);
    }

    /** Returns those of a context that has no tuning file. */
    public static Records none() {
        return new Records(Map.of(), CostConstants.detected(), List.of());
    }

    /** Returns the calibrated constants, with the detected ones for any that the file lacks. */
    public CostConstants costs() {
        return costs;
    }

    /** Returns what has been skipped so far. */
    public synchronized List<Downgrade> skipped() {
        return List.copyOf(skipped);
    }

    /** Tells {@code notices} once of each thing that was or will be skipped. Unlike a sink, that turns on no timing. */
    public synchronized void listen(Consumer<Downgrade> notices) {
        listener = notices;
        skipped.forEach(notices);
    }

    private synchronized Downgrade skip(Entry entry, String why) {
        Downgrade notice = skipping("a tuning record", entry.place() + ": " + why);
        if (skipped.add(notice) && listener != null) {
            listener.accept(notice);
        }
        return notice;
    }

    static Downgrade skipping(String what, String why) {
        return new Downgrade(
                what, "the planner's choice", why.lines().findFirst().orElse(""));
    }

    /**
     * Returns the kernel that a record asks for, or null if there is none or it is skipped.
     *
     * @param plan the planner's choice
     * @param downgrades gets the reason for a skip
     */
    public @Nullable CompiledKernel kernel(
            Kernels kernels, Kernels.Request request, Plan plan, TraceSink sink, List<Downgrade> downgrades) {
        if (entries.isEmpty()) {
            return null;
        }
        Key key = Key.of(kernels, request);
        Entry entry = entries.getOrDefault(key, entries.get(key.unlimited()));
        if (entry == null) {
            return null;
        }
        try {
            Algorithm form = form(kernels.forms(request.recipe()), entry);
            LoopSchedule loops = entry.schedule().applyTo(form);
            long bytes = request.budget() == Long.MAX_VALUE
                    ? 0
                    : kernels.workspaceBytes(loops, request.extents(), request.workers());
            if (bytes > request.budget()) {
                downgrades.add(skip(
                        entry,
                        "it would take " + bytes + " bytes of workspace, and the budget is " + request.budget()));
            } else if (!request.parallel().isEmpty() && !parallel(loops).equals(parallel(plan.loops()))) {
                downgrades.add(skip(
                        entry,
                        "it is parallel over " + parallel(loops) + ", and the hint names " + request.parallel()));
            } else {
                return kernels.compile(form, loops, sink);
            }
        } catch (IsomerException refusal) {
            downgrades.add(skip(entry, "it is stale: " + refusal.getMessage()));
        }
        return null;
    }

    private static Algorithm form(List<Algorithm> forms, Entry entry) {
        for (Algorithm form : forms) {
            if (Key.fingerprint(form) == entry.form()) {
                return form;
            }
        }
        throw new IsomerException(
                Reason.INVALID_REPLAY, forms.getFirst().name() + " no longer has the stages that it schedules");
    }

    /** Returns the axes of the last output that the loops down to its innermost parallel one divide. */
    private static Set<String> parallel(LoopSchedule loops) {
        Set<String> axes = new TreeSet<>();
        boolean divided = false;
        for (AxisRecord loop : ((Snapshot) loops.snapshot()).result().reversed()) {
            divided |= loop.launched() && loop.parallel();
            if (divided && loop.launched()) {
                axes.add(loop.whole());
            }
        }
        return axes;
    }
}
