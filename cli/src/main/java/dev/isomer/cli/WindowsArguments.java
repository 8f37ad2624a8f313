package dev.isomer.cli;

import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/**
 * The arguments as they were typed on Windows. Those that {@code java.exe} hands over have been through the ANSI code page,
 * which turns most scripts into question marks, and have had their wildcards replaced by the names of files.
 */
final class WindowsArguments {
    private WindowsArguments() {}

    /** Returns what follows the main class on the command line, or {@code given} if Java was told the class otherwise. */
    @SuppressWarnings("restricted")
    static String[] ofProcess(String[] given) {
        List<String> words = split(MemorySegment.ofAddress(Kernel32Call.forLong("GetCommandLineW"))
                .reinterpret(Long.MAX_VALUE)
                .getString(0, StandardCharsets.UTF_16LE));
        int main = words.indexOf(Main.class.getName());
        return main < 0 ? given : words.subList(main + 1, words.size()).toArray(String[]::new);
    }

    /**
     * Splits a line by the rules of Microsoft's C runtime. {@code CommandLineToArgvW} differs: it ends the quoted part at a
     * doubled quote, which is the one way of writing a quote that {@code cmd} follows.
     */
    static List<String> split(String line) {
        List<String> words = new ArrayList<>();
        StringBuilder word = new StringBuilder();
        boolean begun = false;
        boolean quoted = false;
        int backslashes = 0;
        int next = 0;
        while (next < line.length()) {
            char c = line.charAt(next++);
            boolean separates = !quoted && (c == ' ' || c == '\t');
            if (c == '"') {
                // Before a quote, two backslashes stand for one, and one that is left over makes the quote text.
                word.setLength(word.length() - (backslashes + 1) / 2);
                if (backslashes % 2 == 1) {
                    word.append(c);
                } else if (quoted && line.startsWith("\"", next)) {
                    word.append(c);
                    next++;
                } else {
                    quoted = !quoted;
                }
            } else if (!separates) {
                word.append(c);
            } else if (begun) {
                words.add(word.toString());
                word.setLength(0);
            }
            begun = !separates;
            backslashes = c == '\\' ? backslashes + 1 : 0;
        }
        if (begun) {
            words.add(word.toString());
        }
        return words;
    }
}
