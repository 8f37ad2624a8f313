package dev.isomer.text.jinja;

import java.time.ZonedDateTime;

/** C's {@code strftime} in the C locale, for a time without a zone, as Python's {@code datetime.now()} is. */
final class Strftime {
    private Strftime() {}

    static String format(String format, ZonedDateTime time, RenderBudget budget) {
        budget.step(format.length());
        OutputBuffer out = new OutputBuffer(budget);
        int at = 0;
        while (at < format.length()) {
            char c = format.charAt(at++);
            if (c != '%' || at == format.length()) {
                out.add(c);
                continue;
            }
            boolean padded = format.charAt(at) != '-' || at + 1 == format.length();
            at += padded ? 1 : 2;
            out.add(field(format.charAt(at - 1), padded, time, budget));
        }
        return out.toString();
    }

    private static String field(char directive, boolean padded, ZonedDateTime time, RenderBudget budget) {
        int two = padded ? 2 : 0;
        return switch (directive) {
            case 'Y' -> digits(time.getYear(), 0);
            case 'y' -> digits(time.getYear() % 100, two);
            case 'm' -> digits(time.getMonthValue(), two);
            case 'd' -> digits(time.getDayOfMonth(), two);
            case 'e' -> (padded && time.getDayOfMonth() < 10 ? " " : "") + time.getDayOfMonth();
            case 'j' -> digits(time.getDayOfYear(), padded ? 3 : 0);
            case 'H' -> digits(time.getHour(), two);
            case 'I' -> digits((time.getHour() + 11) % 12 + 1, two);
            case 'M' -> digits(time.getMinute(), two);
            case 'S' -> digits(time.getSecond(), two);
            case 'f' -> digits(time.getNano() / 1000, 6);
            case 'p' -> time.getHour() < 12 ? "AM" : "PM";
            case 'u' -> digits(time.getDayOfWeek().getValue(), 0);
            case 'w' -> digits(time.getDayOfWeek().getValue() % 7, 0);
            // The constants' names are the English ones, and need no locale data loaded.
            case 'B' -> PythonStrings.recase(time.getMonth().name(), "capitalize", budget);
            case 'A' -> PythonStrings.recase(time.getDayOfWeek().name(), "capitalize", budget);
            case 'b', 'h' -> field('B', padded, time, budget).substring(0, 3);
            case 'a' -> field('A', padded, time, budget).substring(0, 3);
            case 'F' -> format("%Y-%m-%d", time, budget);
            case 'D', 'x' -> format("%m/%d/%y", time, budget);
            case 'T', 'X' -> format("%H:%M:%S", time, budget);
            case 'R' -> format("%H:%M", time, budget);
            case 'c' -> format("%a %b %e %T %Y", time, budget);
            case 'z', 'Z' -> "";
            case 'n' -> "\n";
            case 't' -> "\t";
            case '%' -> "%";
            default -> throw TemplateError.unknown("time format", "%" + directive);
        };
    }

    private static String digits(int number, int width) {
        String text = Integer.toString(number);
        return "0".repeat(Math.max(0, width - text.length())) + text;
    }
}
