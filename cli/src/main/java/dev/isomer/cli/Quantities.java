package dev.isomer.cli;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Quantities as a report prints them. */
final class Quantities {
    private Quantities() {}

    static String count(long count, String noun) {
        return count + " " + noun + (count == 1 ? "" : noun.endsWith("ch") ? "es" : "s");
    }

    /** Returns a number to three digits, with no exponent. */
    static String number(double value) {
        return BigDecimal.valueOf(value)
                .round(new MathContext(3))
                .stripTrailingZeros()
                .toPlainString();
    }

    static String time(double seconds) {
        if (Double.isNaN(seconds)) {
            return "unknown";
        }
        return seconds >= 1
                ? number(seconds) + " s"
                : seconds >= 1e-3 ? number(seconds * 1e3) + " ms" : number(seconds * 1e6) + " us";
    }

    static String bytes(long bytes) {
        return bytes < 1 << 10
                ? bytes + " B"
                : bytes < 1 << 20 ? number(bytes / 0x1p10) + " KiB" : number(bytes / 0x1p20) + " MiB";
    }

    static String percent(double share) {
        return Math.round(share * 100) + "%";
    }

    static String extents(Map<String, Long> extents) {
        return "[" + new TreeMap<>(extents).toString().replaceAll("^\\{|}$", "") + "]";
    }

    /** Returns the first of a kernel's nodes, and how many others there are. */
    static String nodes(List<String> nodes) {
        return Terminal.printable(nodes.getFirst()) + (nodes.size() == 1 ? "" : " and " + (nodes.size() - 1) + " more");
    }
}
