package dev.isomer.cli;

import java.util.function.DoubleFunction;

/** A scatter plot in SVG, with two logarithmic axes. */
final class LogPlot {
    private static final double LEFT = 62;
    private static final double RIGHT = 496;
    private static final double TOP = 14;
    private static final double BOTTOM = 290;

    /** An axis from one power of ten to another. */
    record Scale(String title, int low, int high, DoubleFunction<String> label) {
        /** Returns the least one that holds these positive values. */
        static Scale around(String title, double least, double most, DoubleFunction<String> label) {
            int low = (int) Math.floor(Math.log10(least));
            return new Scale(title, low, Math.max(low + 1, (int) Math.ceil(Math.log10(most))), label);
        }

        double least() {
            return Math.pow(10, low);
        }

        double most() {
            return Math.pow(10, high);
        }

        private double share(double value) {
            return (Math.log10(value) - low) / (high - low);
        }
    }

    private final HtmlBuilder out;
    private final Scale across;
    private final Scale up;

    /** Opens the drawing, with its grid. */
    LogPlot(HtmlBuilder out, String title, Scale across, Scale up) {
        this.out = out;
        this.across = across;
        this.up = up;
        out.add("<svg viewBox='0 0 520 332' role='img' aria-label='{}'>", title);
        for (int power = across.low(); power <= across.high(); power++) {
            double value = Math.pow(10, power);
            line("grid", value, up.least(), value, up.most());
            out.add(
                    "<text x='{}' y='306' text-anchor='middle'>{}</text>",
                    x(value),
                    across.label().apply(value));
        }
        for (int power = up.low(); power <= up.high(); power++) {
            double value = Math.pow(10, power);
            line("grid", across.least(), value, across.most(), value);
            out.add(
                    "<text x='56' y='{}' text-anchor='end'>{}</text>",
                    y(value) + 4,
                    up.label().apply(value));
        }
        out.add("<text x='{}' y='326' text-anchor='middle'>{}</text>", (LEFT + RIGHT) / 2, across.title());
        out.add(
                "<text transform='translate(11 {}) rotate(-90)' text-anchor='middle'>{}</text>",
                (TOP + BOTTOM) / 2,
                up.title());
    }

    private double x(double value) {
        return LEFT + (RIGHT - LEFT) * across.share(value);
    }

    private double y(double value) {
        return BOTTOM - (BOTTOM - TOP) * up.share(value);
    }

    void line(String style, double x1, double y1, double x2, double y2) {
        out.add("<line class='{}' x1='{}' y1='{}' x2='{}' y2='{}'/>", style, x(x1), y(y1), x(x2), y(y2));
    }

    /** Draws a numbered point. */
    void point(double x, double y, String style, int number, String tip) {
        out.add("<g class='point {}'><title>{}</title><circle cx='{}' cy='{}' r='9'/>", style, tip, x(x), y(y));
        out.add("<text x='{}' y='{}' text-anchor='middle'>{}</text></g>", x(x), y(y) + 3.5, number);
    }

    void end() {
        out.add("</svg>\n");
    }
}
