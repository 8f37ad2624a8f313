package dev.isomer.bench.gpu;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Prints results as they come, and repeats at the end what was missing or wrong. */
final class RunSummary {
    private final List<String> summary = new ArrayList<>();
    private String subject = "";
    private boolean failed;

    void heading(String title) {
        subject = title;
        System.out.println("\n" + title);
    }

    void row(String label, String text) {
        System.out.printf(Locale.ROOT, "  %-16s%s%n", label, text);
    }

    /** Prints a row that the summary repeats. */
    void note(String label, String text) {
        row(label, text);
        summary.add(subject + ": " + label + ": " + text.lines().findFirst().orElse(""));
    }

    void failure(String text) {
        failed = true;
        note("FAILED", text);
    }

    /** Prints the summary, and returns the exit status. */
    int finish() {
        heading(failed ? "A check failed." : "Every check that ran has passed.");
        summary.forEach(line -> System.out.println("  " + line));
        return failed ? 1 : 0;
    }
}
