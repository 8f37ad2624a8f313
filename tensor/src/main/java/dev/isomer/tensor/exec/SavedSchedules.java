package dev.isomer.tensor.exec;

import dev.isomer.compiler.stored.StoredInput;
import dev.isomer.compiler.stored.StoredOutput;
import dev.isomer.compiler.stored.StoredSteps;
import dev.isomer.tensor.records.Processor;
import dev.isomer.tensor.records.TuningKey;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;

/**
 * The schedules that a context has chosen for some kernels. Each suits only the CPU, the target and the number of workers that it was
 * chosen for, so elsewhere the kernel is planned again.
 */
public record SavedSchedules(String processor, String target, Map<TuningKey, Entry> entries) {
    private static final int MAX_ENTRIES = 1 << 16;
    private static final int MAX_NAMES = 1024;

    /**
     * One kernel's schedule.
     *
     * @param form which of the kernel's algorithms it is for
     * @param tuned whether a measurement chose it, and not the planner
     */
    public record Entry(int form, StoredSteps steps, boolean tuned) {}

    boolean suits(String backend) {
        return !entries.isEmpty() && target.equals(backend) && processor.equals(Processor.name());
    }

    /** Writes them in an order that is the same in every JVM. */
    public void write(StoredOutput out) {
        out.text(processor).text(target).number(entries.size());
        Comparator<TuningKey> order = Comparator.comparing(
                key -> key.algorithm() + " " + new TreeMap<>(key.extents()) + key.workers() + key.parallel());
        entries.entrySet().stream().sorted(Map.Entry.comparingByKey(order)).forEach(each -> {
            TuningKey key = each.getKey();
            out.number(key.algorithm()).number(key.extents().size());
            new TreeMap<>(key.extents())
                    .forEach((axis, extent) -> out.text(axis).number(extent));
            out.number(key.workers()).texts(key.parallel());
            Entry entry = each.getValue();
            entry.steps().write(out.number(entry.form()));
            out.flag(entry.tuned());
        });
    }

    public static SavedSchedules read(StoredInput in) {
        String processor = in.text();
        String target = in.text();
        Map<TuningKey, Entry> entries = new HashMap<>();
        for (int left = in.count("schedules", MAX_ENTRIES); left > 0; left--) {
            long algorithm = in.number();
            Map<String, Long> extents = new HashMap<>();
            for (int axes = in.count("extents", MAX_NAMES); axes > 0; axes--) {
                extents.put(in.text(), in.number());
            }
            int workers = in.number("the number of workers", 1, Integer.MAX_VALUE);
            entries.put(
                    new TuningKey(algorithm, extents, workers, in.texts("parallel axes", MAX_NAMES), Long.MAX_VALUE),
                    new Entry(in.number("a form", 0, MAX_NAMES), StoredSteps.read(in), in.flag()));
        }
        return new SavedSchedules(processor, target, entries);
    }
}
