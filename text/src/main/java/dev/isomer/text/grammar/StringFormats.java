package dev.isomer.text.grammar;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The values of {@code format} for strings. Each pattern allows the usual spellings of its standard, and no others. */
final class StringFormats {
    /** These say what a value is for, and rule none out. */
    private static final Set<String> DESCRIPTIVE =
            Set.of("binary", "password", "path", "file-path", "directory-path", "float", "double", "int32", "int64");

    private static final String YEAR = "([1-9]\\d{3}|0[1-9]\\d\\d|00[1-9]\\d|000[1-9])";
    private static final String FOURS = "(0[48]|[2468][048]|[13579][26])";
    private static final String DATE = "(" + YEAR + "-((0[1-9]|1[0-2])-(0[1-9]|1\\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)"
            + "|(0[13578]|1[02])-31)|(\\d\\d" + FOURS + "|" + FOURS + "00)-02-29)";
    private static final String MINUTE = "([01]\\d|2[0-3]):[0-5]\\d";
    private static final String TIME = MINUTE + ":[0-5]\\d(\\.\\d{1,9})?(Z|[+-]" + MINUTE + ")";
    private static final String DURATION = "P(#W|(#D|#M(#D)?|#Y(#M(#D)?)?)(@)?|@)"
            .replace("@", "T(#H(#M(#S)?)?|#M(#S)?|#S)")
            .replace("#", "\\d{1,6}");

    /** Two hyphens in a row would mark an internationalized label, which has further rules. */
    private static final String LABEL = "[A-Za-z0-9](-?[A-Za-z0-9]){0,31}";

    private static final String HOST = "(" + LABEL + "\\.)*[A-Za-z](-?[A-Za-z0-9]){0,31}";
    private static final String ATOM = "[A-Za-z0-9_%+'-]+";
    private static final String OCTET = "(25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)";
    private static final String IPV4 = OCTET + "(\\." + OCTET + "){3}";
    private static final String HEX = "[0-9a-fA-F]";
    private static final String PATH = "([A-Za-z0-9._~!$&'()*+,;=:@/?-]|%" + HEX + "{2})*";
    private static final String PORT = "([1-9]\\d{0,3}|[1-5]\\d{4})";

    private static final Map<String, String> PATTERNS = Map.ofEntries(
            Map.entry("date", DATE),
            Map.entry("time", TIME),
            Map.entry("date-time", DATE + "T" + TIME),
            Map.entry("duration", DURATION),
            Map.entry("email", ATOM + "(\\." + ATOM + ")*@" + LABEL + "\\." + HOST),
            Map.entry("hostname", HOST),
            Map.entry("ipv4", IPV4),
            Map.entry("ipv6", ipv6()),
            Map.entry(
                    "uri",
                    "[a-z][a-z0-9+.-]{0,15}://(" + HOST + "|" + IPV4 + ")(:" + PORT + ")?([/?]" + PATH + ")?(#" + PATH
                            + ")?"),
            Map.entry("uuid", uuid(HEX, HEX)),
            Map.entry("uuid4", uuid("4", "[89abAB]")));

    private static final Map<String, Automaton> COMPILED = new ConcurrentHashMap<>();

    private StringFormats() {}

    static boolean isKnown(String format) {
        return DESCRIPTIVE.contains(format) || PATTERNS.containsKey(format);
    }

    /** Returns the strings of a known format, or null if they are all strings. */
    static @Nullable Automaton automaton(String format) {
        String pattern = PATTERNS.get(format);
        return pattern == null
                ? null
                : COMPILED.computeIfAbsent(
                        format, _ -> PatternCompiler.compile("^(" + pattern + ")$", "#", new GrammarBudget()));
    }

    static int maxLength(String format) {
        return format.equals("hostname") || format.equals("email") ? 253 : Subschema.UNBOUNDED;
    }

    private static String uuid(String version, String variant) {
        return ("#{8}-#{4}-" + version + "#{3}-" + variant + "#{3}-#{12}").replace("#", HEX);
    }

    private static String ipv6() {
        List<String> forms = new ArrayList<>(List.of("#(:#){7}"));
        for (int before = 0; before <= 7; before++) {
            String head = before == 0 ? "" : "#(:#){" + (before - 1) + "}";
            String tail = before == 7 ? "" : "(#(:#){0," + (6 - before) + "})?";
            forms.add(head + "::" + tail);
        }
        return String.join("|", forms).replace("#", HEX + "{1,4}");
    }
}
