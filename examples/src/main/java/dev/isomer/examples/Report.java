package dev.isomer.examples;

import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.Context;
import java.io.PrintStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;

/** Times work and prints the lines of a lesson. */
final class Report {
    private final PrintStream out;
    private final Duration patience;

    /** Each timing warms up for {@code patience}, and then measures for as long again; once each at least. */
    Report(PrintStream out, Duration patience) {
        this.out = out;
        this.patience = patience;
    }

    static Report console() {
        return new Report(System.out, Duration.ofSeconds(1));
    }

    /** Returns the median time of {@code work}, in milliseconds. */
    double time(Runnable work) {
        repeat(work);
        List<Long> nanos = repeat(work);
        Collections.sort(nanos);
        return nanos.get(nanos.size() / 2) / 1e6;
    }

    private List<Long> repeat(Runnable work) {
        List<Long> nanos = new ArrayList<>();
        long began = System.nanoTime();
        do {
            long start = System.nanoTime();
            work.run();
            nanos.add(System.nanoTime() - start);
        } while (System.nanoTime() - began < patience.toNanos());
        return nanos;
    }

    /** Times plain Java, then Isomer on one thread and on the context's own schedule. */
    void compare(Runnable plainJava, Context context, Consumer<Context> isomer) {
        double plain = time(plainJava);
        row("plain Java, 1 thread", plain, "");
        for (Schedule schedule : List.of(Schedule.sequential(), context.schedule())) {
            Context view = context.withSchedule(schedule);
            double millis = time(() -> isomer.accept(view));
            int threads = schedule.parallelism();
            row(
                    "Isomer, " + threads + (threads == 1 ? " thread" : " threads"),
                    millis,
                    String.format(Locale.ROOT, "%5.1fx", plain / millis));
        }
    }

    void row(String label, double millis, String notes) {
        line(String.format(Locale.ROOT, "%-24s %9.2f ms  %s", label, millis, notes)
                .stripTrailing());
    }

    void line(Object text) {
        out.println(text);
    }
}
