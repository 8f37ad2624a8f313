package dev.isomer.text.jinja;

/**
 * The result of {@code safe} or {@code escape}. Even without autoescaping, Jinja2 escapes a plain string that is added
 * to one. Only variables, {@code +} and those filters see the mark: everything else is handed the text.
 */
record Markup(String text) {
    static Object plain(Object value) {
        return value instanceof Markup markup ? markup.text : value;
    }

    static Markup escape(Object value, RenderBudget budget) {
        if (value instanceof Markup markup) {
            return markup;
        }
        String text = budget.scan(Printer.str(value, budget));
        OutputBuffer out = new OutputBuffer(budget);
        for (int i = 0; i < text.length(); i++) {
            switch (text.charAt(i)) {
                case '&' -> out.add("&amp;");
                case '<' -> out.add("&lt;");
                case '>' -> out.add("&gt;");
                case '"' -> out.add("&#34;");
                case '\'' -> out.add("&#39;");
                default -> out.add(text.charAt(i));
            }
        }
        return new Markup(out.toString());
    }
}
