package dev.isomer.bench.planner;

import dev.isomer.tensor.Context;
import dev.isomer.tensor.exec.Session;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;

/** Prints, for each shape, how near the untuned plan comes to the best measured one, and its estimate to its time. */
public final class Study {
    private static final int SWEEPS = 4;

    private Study() {}

    /** Takes {@code unseen}, {@code fitted} or {@code all}, then a word that names must hold, then {@code loops} to see every schedule. */
    public static void main(String[] arguments) {
        String set = arguments.length > 0 ? arguments[0] : "unseen";
        List<BenchCase> shapes = new ArrayList<>(set.equals("unseen") ? List.of() : BenchCases.fitted());
        shapes.addAll(set.equals("fitted") ? List.of() : BenchCases.unseen());
        shapes.removeIf(shape -> arguments.length > 1 && !shape.name().contains(arguments[1]));
        if (shapes.isEmpty() || !List.of("unseen", "fitted", "all").contains(set)) {
            throw new IllegalArgumentException("no shape matches " + List.of(arguments));
        }
        print("%-38s %5s %9s %9s %7s %9s %8s", "", "tried", "plan, us", "best, us", "share", "estimate", "planning");
        try (Context context = Context.create()) {
            List<Contest> contests = new ArrayList<>();
            for (BenchCase shape : shapes) {
                contests.add(new Contest((Session) context, shape));
            }
            contests.forEach(Contest::run);
            for (int sweep = 0; sweep < SWEEPS; sweep++) {
                contests.forEach(Contest::again);
            }
            report(shapes, contests, arguments.length > 2);
        }
    }

    private static void report(List<BenchCase> shapes, List<Contest> contests, boolean loops) {
        List<Double> shares = new ArrayList<>();
        List<Double> plannings = new ArrayList<>();
        int near = 0;
        for (Contest contest : contests) {
            double best = contest.best();
            double estimate = contest.exact.estimate / contest.exact.seconds;
            shares.add(best / contest.untuned.seconds);
            plannings.add(contest.planningSeconds * 1e3);
            near += Math.abs(estimate - 1) <= 0.3 ? 1 : 0;
            print(
                    "%-38s %5d %9.0f %9.0f %6.0f%% %8.2fx %5.1f ms",
                    shapes.get(shares.size() - 1).name(),
                    contest.tried(),
                    contest.untuned.seconds * 1e6,
                    best * 1e6,
                    100 * shares.getLast(),
                    estimate,
                    plannings.getLast());
            for (Contest.Entry entry : loops ? contest.entries : List.<Contest.Entry>of()) {
                print(
                        "    %.0f us, estimated %.0f %s: %s",
                        entry.seconds * 1e6,
                        entry.estimate * 1e6,
                        entry.terms.values().stream()
                                .map(term -> Math.round(term * 1e6))
                                .toList(),
                        entry.loops.steps());
            }
        }
        double mean = Math.exp(shares.stream().mapToDouble(Math::log).average().orElseThrow());
        print(
                "The untuned plan reaches %.0f%% of the best in geometric mean, and at least %.0f%%.",
                100 * mean, 100 * Collections.min(shares));
        print(
                "%d of %d estimates are within 30%%. Planning takes at most %.1f ms.",
                near, shapes.size(), Collections.max(plannings));
    }

    @SuppressWarnings("AnnotateFormatMethod") // The annotation is not on the class path.
    private static void print(String format, Object... values) {
        System.out.println(String.format(Locale.ROOT, format, values));
    }
}
