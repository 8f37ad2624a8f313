package dev.isomer.cli;

import dev.isomer.cli.LogPlot.Scale;
import dev.isomer.tensor.tuning.Explanation;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;

/** The page that {@code explain --html} writes. It has no script, and its policy lets it load nothing. */
final class ExplainPage {
    /** The costliest kernels get a colour each, and the rest share grey. */
    private static final int COLOURS = 8;

    private static final String STYLE = """
            :root{color-scheme:light dark;--page:#f5f6f8;--card:#fff;--ink:#1c2330;--soft:#5d6878;--rule:#e0e4ea}
            @media(prefers-color-scheme:dark){:root{--page:#12161d;--card:#1b212b;--ink:#e4e8ee;--soft:#9aa5b5;--rule:#303947}}
            body{margin:0 auto;padding:32px 20px;max-width:1100px;background:var(--page);color:var(--ink);
            font:14px/1.5 system-ui,sans-serif;overflow-wrap:anywhere}
            h1{margin:0;font-size:26px}h2{margin:36px 0 0;font-size:20px}h3{margin:0 0 6px;font-size:15px}
            a{color:inherit;text-decoration:none}a:hover{text-decoration:underline}
            .note,th,dt{color:var(--soft);font-weight:400}.note{margin:2px 0 8px}
            .card{margin-top:14px;padding:16px 20px;background:var(--card);border:1px solid var(--rule);border-radius:10px}
            .pair{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(420px,100%),1fr));gap:0 14px}
            table{width:100%;border-collapse:collapse}th,td{padding:4px 8px 4px 0;text-align:left}
            tr+tr td{border-top:1px solid var(--rule)}.n{text-align:right;white-space:nowrap;font-variant-numeric:tabular-nums}
            .bars{width:28%;padding-left:16px}.bar{height:12px;min-width:1px;border-radius:3px;background:var(--c)}
            .badge{display:inline-block;width:20px;margin-right:8px;border-radius:10px;background:var(--c);color:#fff;
            font:600 11px/20px system-ui,sans-serif;text-align:center}
            pre{margin:0;padding:10px 14px;white-space:pre-wrap;background:var(--page);border-radius:6px;font-size:12px}
            dl{display:grid;grid-template-columns:76px 1fr;gap:4px 8px;align-content:start;margin:8px 0 0 6px}dd{margin:0}
            svg{display:block;width:100%}text{fill:var(--soft);font-size:11px}rect,circle{fill:var(--c)}
            .idle{fill:var(--rule)}.grid{stroke:var(--rule)}.limit{stroke:var(--ink);stroke-width:1.5}
            .band{stroke:var(--soft);stroke-dasharray:3 4}circle{stroke:var(--card)}
            .point text{fill:#fff;font-size:10px;font-weight:600}
            .k0{--c:#2f6fdb}.k1{--c:#d9700a}.k2{--c:#15936b}.k3{--c:#c53b78}.k4{--c:#7a55d1}.k5{--c:#0e8fa8}
            .k6{--c:#9a7b12}.k7{--c:#cc4438}.k8{--c:#7d8796}
            """;

    private final double gflops;
    private final double gbPerSecond;
    private final int workers;
    private final HtmlBuilder out = new HtmlBuilder();

    /** Takes the machine's limits. */
    ExplainPage(double gflops, double gbPerSecond, int workers) {
        this.gflops = gflops;
        this.gbPerSecond = gbPerSecond;
        this.workers = workers;
    }

    static String colour(int rank) {
        return "k" + Math.min(rank, COLOURS);
    }

    String html(String subject, String machine, List<ExplainedStep> steps) {
        out.add("""
                <!doctype html>
                <html lang='en'><head><meta charset='utf-8'>
                <meta http-equiv='Content-Security-Policy' content="default-src 'none'; style-src 'unsafe-inline'">
                <meta name='viewport' content='width=device-width, initial-scale=1'>
                <title>{}: Isomer's schedules</title>
                """, subject);
        out.add("<style>\n" + STYLE + "</style></head><body>\n");
        out.add("<h1>{}</h1><p class='note'>{}</p>\n", subject, machine);
        steps.forEach(this::overview);
        steps.forEach(this::loops);
        return out.add("</body></html>\n").toString();
    }

    private void overview(ExplainedStep step) {
        out.add("<h2>{}</h2><p class='note'>{}</p>\n", step.step().title(), step.summary());
        table(step);
        out.add("<div class='pair'>");
        roofline(step);
        predictions(step);
        out.add("</div><div class='card'><h3>The workers' lanes</h3>");
        out.add("<p class='note'>One recorded run. Gaps are waits. Point at a task for its name.</p>");
        new LanesPlot(out, step, workers).draw();
        out.add("</div>\n");
    }

    private void table(ExplainedStep step) {
        out.add("<div class='card'><h3>Time per kernel</h3><table><tr><th>Kernel<th>Nodes<th>Chosen by");
        out.add("<th class='n'>Predicted<th class='n'>Measured<th class='n'>Share<th class='bars'>\n");
        for (int rank = 0; rank < step.kernels().size(); rank++) {
            Explanation kernel = step.kernels().get(rank);
            out.add(
                    "<tr class='{}'><td><a href='#{}-{}'>",
                    colour(rank),
                    step.step().name(),
                    rank + 1);
            out.add("<span class='badge'>{}</span>{}</a>", rank + 1, kernel.kernel());
            out.add("<td>{}<td>{}", Quantities.nodes(kernel.nodes()), ExplainedStep.chooser(kernel));
            out.add(
                    "<td class='n'>{}<td class='n'>{}",
                    Quantities.time(kernel.predicted()),
                    Quantities.time(kernel.measured()));
            out.add(
                    "<td class='n'>{}<td class='bars'><div class='bar' style='width:{}%'></div>\n",
                    Quantities.percent(kernel.measured() / step.measured()),
                    100 * kernel.measured() / step.kernels().getFirst().measured());
        }
        out.add("</table></div>\n");
    }

    private void roofline(ExplainedStep step) {
        out.add(
                "<div class='card'><h3>Roofline</h3><p class='note'>The roof is {} GB/s from memory and {} GFLOP/s."
                        + " Operands in a cache can pass it. Copies and look-ups are left out.</p>",
                Quantities.number(gbPerSecond),
                Quantities.number(gflops));
        ToDoubleFunction<Explanation> intensity = ExplainPage::intensity;
        ToDoubleFunction<Explanation> rate =
                kernel -> intensity(kernel) > 0 ? kernel.operations() / kernel.measured() / 1e9 : 0;
        double ridge = gflops / gbPerSecond;
        DoubleSummaryStatistics xs = range(DoubleStream.of(ridge / 3, ridge * 3), step, intensity);
        Scale across = Scale.around("operations per byte of operands", xs.getMin(), xs.getMax(), Quantities::number);
        DoubleSummaryStatistics ys = range(DoubleStream.of(across.least() * gbPerSecond, gflops * 1.1), step, rate);
        LogPlot plot = new LogPlot(
                out, "Roofline", across, Scale.around("GFLOP/s", ys.getMin(), ys.getMax(), Quantities::number));
        plot.line("limit", across.least(), across.least() * gbPerSecond, ridge, gflops);
        plot.line("limit", ridge, gflops, across.most(), gflops);
        points(plot, step, intensity, rate);
    }

    /** A look-up reads little of its table, so its operands' size would put it far off the plot. It is left out. */
    private static double intensity(Explanation kernel) {
        double intensity = kernel.operations() / kernel.operandBytes();
        return intensity < 0.02 ? 0 : intensity;
    }

    private void predictions(ExplainedStep step) {
        out.add("<div class='card'><h3>Predicted against measured</h3>");
        out.add("<p class='note'>Above the diagonal is slower than predicted. The dashes are 30% off.</p>");
        DoubleSummaryStatistics times =
                range(step.kernels().stream().mapToDouble(Explanation::measured), step, Explanation::predicted);
        Scale across = Scale.around("predicted", times.getMin(), times.getMax(), Quantities::time);
        LogPlot plot = new LogPlot(
                out,
                "Predicted against measured",
                across,
                new Scale("measured", across.low(), across.high(), Quantities::time));
        double least = across.least();
        double most = across.most();
        plot.line("limit", least, least, most, most);
        plot.line("band", least * 1.3, least, most, most / 1.3);
        plot.line("band", least, least / 0.7, most * 0.7, most);
        points(plot, step, Explanation::predicted, Explanation::measured);
    }

    private static DoubleSummaryStatistics range(
            DoubleStream others, ExplainedStep step, ToDoubleFunction<Explanation> figure) {
        return DoubleStream.concat(others, step.kernels().stream().mapToDouble(figure))
                .filter(ExplainPage::plottable)
                .summaryStatistics();
    }

    /** A copy has no operations, and a schedule that the planner does not list has no prediction. */
    private static boolean plottable(double value) {
        return value > 0 && Double.isFinite(value);
    }

    private void points(
            LogPlot plot, ExplainedStep step, ToDoubleFunction<Explanation> x, ToDoubleFunction<Explanation> y) {
        // The costliest is drawn last, on top.
        for (int rank = step.kernels().size() - 1; rank >= 0; rank--) {
            Explanation kernel = step.kernels().get(rank);
            if (plottable(x.applyAsDouble(kernel)) && plottable(y.applyAsDouble(kernel))) {
                plot.point(
                        x.applyAsDouble(kernel),
                        y.applyAsDouble(kernel),
                        colour(rank),
                        rank + 1,
                        Quantities.nodes(kernel.nodes()));
            }
        }
        plot.end();
        out.add("</div>");
    }

    private void loops(ExplainedStep step) {
        out.add("<h2>Loop nests: {}</h2>\n", step.step().title());
        for (int rank = 0; rank < step.kernels().size(); rank++) {
            Explanation kernel = step.kernels().get(rank);
            out.add(
                    "<div class='card {}' id='{}-{}'>",
                    colour(rank),
                    step.step().name(),
                    rank + 1);
            out.add("<h3><span class='badge'>{}</span>{} ", rank + 1, kernel.kernel());
            out.add(
                    "<span class='note'>{}, chosen by {}</span></h3>",
                    Quantities.nodes(kernel.nodes()),
                    ExplainedStep.chooser(kernel));
            out.add("<div class='pair'><pre>");
            kernel.loops().toString().lines().forEach(line -> out.add("{}\n", line));
            out.add("</pre><dl>");
            step.reasons(kernel).forEach((label, line) -> out.add("<dt>{}<dd>{}", label, line));
            out.add("</dl></div></div>\n");
        }
    }
}
