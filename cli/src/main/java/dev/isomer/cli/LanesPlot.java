package dev.isomer.cli;

import dev.isomer.runtime.task.Recording.Execution;
import dev.isomer.tensor.tuning.Explanation;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Draws what each worker did in a recorded run, in the colours of the kernels. */
final class LanesPlot {
    /** With more workers, only the first so many get a lane. */
    private static final int MOST_LANES = 64;

    /** A run of more tasks than this also gets a close view of as many. */
    private static final int CLOSE_VIEW = 40;

    private static final double LEFT = 64;
    private static final double WIDTH = 990;

    private final HtmlBuilder out;
    private final ExplainedStep step;
    private final int lanes;
    private final Map<String, Integer> ranks = new HashMap<>();

    LanesPlot(HtmlBuilder out, ExplainedStep step, int workers) {
        this.out = out;
        this.step = step;
        this.lanes = Math.min(workers, MOST_LANES);
        List<Explanation> kernels = step.kernels();
        IntStream.range(0, kernels.size())
                .forEach(rank -> kernels.get(rank).nodes().forEach(node -> ranks.put(node, rank)));
    }

    void draw() {
        List<Execution> all = step.executions();
        long start = all.stream().mapToLong(Execution::startNanos).min().orElse(0);
        long end = all.stream()
                .mapToLong(run -> run.startNanos() + run.durationNanos())
                .max()
                .orElse(0);
        draw(start, start, Math.max(start + 1, end));
        List<Long> starts = all.stream()
                .filter(run -> run.block() == 0)
                .map(Execution::startNanos)
                .sorted()
                .toList();
        if (starts.size() > 2 * CLOSE_VIEW) {
            out.add("<p class='note'>{} tasks from the middle of that run:</p>", CLOSE_VIEW);
            long from = starts.get((starts.size() - CLOSE_VIEW) / 2);
            draw(start, from, Math.max(from + 1, starts.get((starts.size() + CLOSE_VIEW) / 2)));
        }
    }

    private void draw(long origin, long from, long to) {
        double pitch = Math.clamp(400.0 / lanes, 13, 28);
        double scale = WIDTH / (double) (to - from);
        out.add("<svg viewBox='0 0 1060 {}' role='img' aria-label='The workers over time'>", lanes * pitch + 20);
        for (int lane = 0; lane < lanes; lane++) {
            out.add("<text x='0' y='{}'>worker {}</text>", (lane + 0.5) * pitch + 2, lane);
            out.add("<rect class='idle' x='{}' y='{}' width='{}' height='{}'/>", LEFT, lane * pitch, WIDTH, pitch - 4);
        }
        for (Execution run : step.executions()) {
            long start = Math.max(from, run.startNanos());
            long end = Math.min(to, run.startNanos() + run.durationNanos());
            if (end > start && run.worker() < lanes) {
                out.add(
                        "<rect class='{}' x='{}' y='{}' width='{}' height='{}'><title>{}, {}</title></rect>",
                        ExplainPage.colour(rank(run.task())),
                        LEFT + (double) (start - from) * scale,
                        run.worker() * pitch,
                        (double) (end - start) * scale,
                        pitch - 4,
                        run.task(),
                        Quantities.time((double) run.durationNanos() / 1e9));
            }
        }
        for (int tick = 0; tick <= 4; tick++) {
            out.add(
                    "<text x='{}' y='{}' text-anchor='{}'>{}</text>",
                    LEFT + WIDTH * tick / 4,
                    lanes * pitch + 12,
                    tick == 0 ? "start" : tick == 4 ? "end" : "middle",
                    (tick == 0 ? "" : "+")
                            + Quantities.time(
                                    (tick == 0 ? (double) (from - origin) : (double) (to - from) * tick / 4) / 1e9));
        }
        out.add("</svg>\n");
    }

    /** A kernel of several phases has a task for each, named by its node, a dot and the stage. */
    private int rank(String task) {
        String node = task.substring(0, Math.max(0, task.lastIndexOf('.')));
        return ranks.getOrDefault(task, ranks.getOrDefault(node, Integer.MAX_VALUE));
    }
}
