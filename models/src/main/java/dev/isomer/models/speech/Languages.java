package dev.isomer.models.speech;

import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Finds Whisper's code for a language. */
final class Languages {
    /** The names and codes that Whisper knows, and that the JDK spells otherwise. */
    private static final Map<String, String> OTHER_NAMES = Map.ofEntries(
            Map.entry("bengali", "bn"),
            Map.entry("castilian", "es"),
            Map.entry("fil", "tl"),
            Map.entry("filipino", "tl"),
            Map.entry("flemish", "nl"),
            Map.entry("haitian", "ht"),
            Map.entry("javanese", "jw"),
            Map.entry("jv", "jw"),
            Map.entry("letzeburgesch", "lb"),
            Map.entry("mandarin", "zh"),
            Map.entry("maori", "mi"),
            Map.entry("moldavian", "ro"),
            Map.entry("moldovan", "ro"),
            Map.entry("myanmar", "my"),
            Map.entry("nb", "no"),
            Map.entry("nynorsk", "nn"),
            Map.entry("panjabi", "pa"),
            Map.entry("pushto", "ps"),
            Map.entry("sinhalese", "si"),
            Map.entry("valencian", "ca"));

    private Languages() {}

    /** Returns the one of the codes that a code, a tag such as {@code pt-BR} or an English name means, in any letter case. */
    static Optional<String> find(String given, Set<String> codes) {
        String name = given.strip().toLowerCase(Locale.ROOT).replaceFirst("^([a-z]{2,3})[-_].*", "$1");
        String code = OTHER_NAMES.getOrDefault(name, name);
        return codes.stream()
                .filter(each -> each.equals(code)
                        || Locale.of(each).getDisplayLanguage(Locale.ENGLISH).equalsIgnoreCase(name))
                .findFirst();
    }
}
