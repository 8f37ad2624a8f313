package dev.isomer.cli;

import java.util.Locale;

/** HTML under construction. Templates are the program's own, and every argument is a number or is escaped. */
final class HtmlBuilder {
    private final StringBuilder html = new StringBuilder();

    /** Appends a template in which each {@code {}} takes the next argument. */
    HtmlBuilder add(String template, Object... arguments) {
        int from = 0;
        for (Object argument : arguments) {
            int hole = template.indexOf("{}", from);
            html.append(template, from, hole);
            html.append(
                    argument instanceof Double number
                            ? String.format(Locale.ROOT, "%.2f", number)
                            : escaped(argument.toString()));
            from = hole + 2;
        }
        html.append(template, from, template.length());
        return this;
    }

    private static String escaped(String text) {
        return Terminal.printable(text)
                .replace("&", "&amp;")
                .replace("<", "&lt;")
                .replace(">", "&gt;")
                .replace("\"", "&quot;")
                .replace("'", "&#39;");
    }

    @Override
    public String toString() {
        return html.toString();
    }
}
