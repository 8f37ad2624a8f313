package dev.isomer.tensor.exec;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.compiler.stored.StoredInput;
import dev.isomer.compiler.stored.StoredSteps;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.TraceEvent.Downgrade;
import dev.isomer.runtime.TraceSink;
import dev.isomer.tensor.exec.KernelCache.Planned;
import dev.isomer.tensor.exec.KernelCache.Request;
import dev.isomer.tensor.exec.SavedSchedules.Entry;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.records.TuningKey;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The saved schedules that a context has loaded. Each is checked when a kernel first asks for it. A kernel under a budget is always planned. */
final class ScheduleStore {
    private final KernelCache kernels;
    private final Map<TuningKey, Entry> entries = new ConcurrentHashMap<>();

    ScheduleStore(KernelCache kernels) {
        this.kernels = kernels;
    }

    /** Adds the tuned ones, and if {@code plannedToo} the others. A plan never replaces what was measured. */
    void add(Map<TuningKey, Entry> loaded, boolean plannedToo) {
        loaded.forEach((key, entry) -> {
            if (entry.tuned()) {
                entries.put(key, entry);
            } else if (plannedToo) {
                entries.putIfAbsent(key, entry);
            }
        });
    }

    /**
     * Returns a request's kernel under its saved schedule, or null if it has none, or if the context's tuning file has one.
     *
     * @param downgrades gets the reason why a schedule is skipped
     */
    @Nullable
    Planned replay(Request request, TraceSink sink, List<Downgrade> downgrades) {
        if (entries.isEmpty()) {
            return null;
        }
        TuningKey key = kernels.key(request);
        Entry entry = entries.get(key);
        if (entry == null || kernels.records().entry(key) != null) {
            return null;
        }
        List<Algorithm> forms = kernels.forms(request);
        try {
            if (entry.form() >= forms.size()) {
                throw StoredInput.malformed("the kernel no longer has the stages that it schedules");
            }
            Algorithm form = forms.get(entry.form());
            CompiledKernel kernel = kernels.compile(form, entry.steps().applyTo(form), sink);
            return new Planned(() -> kernels.candidates(request, 1).getFirst(), kernel, entry.tuned(), List.of());
        } catch (IsomerException refusal) {
            downgrades.add(new Downgrade(
                    "the saved schedule of " + forms.getFirst().name(),
                    "the planner's choice",
                    String.valueOf(refusal.getMessage()).lines().findFirst().orElse("")));
            return null;
        }
    }

    /** Returns the schedules of some kernels: those loaded, those of the tuning file, and those of the requests that were made. */
    Map<TuningKey, Entry> gather(Set<KernelSpec> specs, Map<Object, Planned> made) {
        Map<Long, List<Algorithm>> wanted = new HashMap<>();
        for (KernelSpec spec : specs) {
            List<Algorithm> forms = kernels.forms(spec);
            wanted.put(TuningKey.fingerprint(forms.getFirst()), forms);
        }
        Map<TuningKey, Entry> found = new HashMap<>(entries);
        found.keySet().removeIf(key -> !wanted.containsKey(key.algorithm()));
        kernels.records().entries().forEach((key, record) -> {
            List<Algorithm> forms = wanted.getOrDefault(key.algorithm(), List.of());
            // A record for a hint is checked against the planner's choice, so it counts only once a kernel has taken
            // it.
            for (int i = 0;
                    i < forms.size()
                            && key.budget() == Long.MAX_VALUE
                            && key.parallel().isEmpty();
                    i++) {
                if (TuningKey.fingerprint(forms.get(i)) == record.form()) {
                    found.put(
                            key, new Entry(i, new StoredSteps(record.schedule().stepList()), true));
                }
            }
        });
        made.forEach((key, planned) -> {
            Request request = (Request) key;
            CompiledKernel kernel = planned.kernel();
            int form = specs.contains(request.spec()) ? kernels.forms(request).indexOf(kernel.algorithm()) : -1;
            if (form >= 0 && request.budget() == Long.MAX_VALUE) {
                found.put(kernels.key(request), new Entry(form, StoredSteps.of(kernel.loops()), planned.tuned()));
            }
        });
        return found;
    }

    void clear() {
        entries.clear();
    }
}
