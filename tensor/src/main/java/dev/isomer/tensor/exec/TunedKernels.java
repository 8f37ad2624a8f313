package dev.isomer.tensor.exec;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.Plan;
import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.compiler.schedule.AxisRecord;
import dev.isomer.compiler.schedule.Snapshot;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.TraceEvent.Downgrade;
import dev.isomer.runtime.TraceSink;
import dev.isomer.tensor.records.TuningKey;
import dev.isomer.tensor.records.TuningRecords;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Checks a tuning record when a kernel first asks for it, and compiles its schedule. */
final class TunedKernels {
    private TunedKernels() {}

    /**
     * Returns the kernel that a record asks for, or null if there is none or it is skipped.
     *
     * @param plan the planner's choice
     * @param downgrades gets the reason for a skip
     */
    static @Nullable CompiledKernel kernel(
            KernelCache kernels, KernelCache.Request request, Plan plan, TraceSink sink, List<Downgrade> downgrades) {
        TuningRecords records = kernels.records();
        if (records.isEmpty()) {
            return null;
        }
        TuningKey key = kernels.key(request);
        TuningKey unlimited = new TuningKey(
                key.algorithm(), KernelCache.classes(key.extents()), key.workers(), key.parallel(), Long.MAX_VALUE);
        TuningRecords.Entry entry = records.entry(key) != null ? records.entry(key) : records.entry(unlimited);
        if (entry == null) {
            return null;
        }
        try {
            Algorithm form = form(kernels.forms(request), entry);
            LoopSchedule loops = entry.schedule().applyTo(form);
            long bytes = request.budget() == Long.MAX_VALUE
                    ? 0
                    : kernels.workspaceBytes(loops, request.extents(), request.workers());
            if (bytes > request.budget()) {
                downgrades.add(records.skip(
                        entry,
                        "it would take " + bytes + " bytes of workspace, and the budget is " + request.budget()));
            } else if (!request.parallel().isEmpty() && !parallel(loops).equals(parallel(plan.loops()))) {
                downgrades.add(records.skip(
                        entry,
                        "it is parallel over " + parallel(loops) + ", and the hint names " + request.parallel()));
            } else {
                return kernels.compile(form, loops, sink);
            }
        } catch (IsomerException refusal) {
            downgrades.add(records.skip(entry, "it is stale: " + refusal.getMessage()));
        }
        return null;
    }

    private static Algorithm form(List<Algorithm> forms, TuningRecords.Entry entry) {
        for (Algorithm form : forms) {
            if (TuningKey.fingerprint(form) == entry.form()) {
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
