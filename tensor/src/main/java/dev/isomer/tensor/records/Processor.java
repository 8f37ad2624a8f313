package dev.isomer.tensor.records;

import java.io.BufferedReader;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** Names this CPU in a record's key. It asks the OS, so that the name is the same with native access and without. */
public final class Processor {
    private static final String NAME = find();

    private Processor() {}

    public static String name() {
        return NAME;
    }

    private static String find() {
        String architecture = System.getProperty("os.arch", "unknown");
        String system = System.getProperty("os.name", "");
        if (system.startsWith("Windows")) {
            return Objects.requireNonNullElse(System.getenv("PROCESSOR_IDENTIFIER"), architecture);
        }
        return system.startsWith("Mac") ? fromSysctl(architecture) : fromProc(architecture);
    }

    private static String fromSysctl(String architecture) {
        ProcessBuilder sysctl = new ProcessBuilder("/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string")
                .redirectError(ProcessBuilder.Redirect.DISCARD);
        try (BufferedReader lines = sysctl.start().inputReader(StandardCharsets.UTF_8)) {
            return Objects.requireNonNullElse(lines.readLine(), architecture).strip();
        } catch (IOException sandboxed) {
            return architecture;
        }
    }

    private static String fromProc(String architecture) {
        try (BufferedReader lines = Files.newBufferedReader(Path.of("/proc/cpuinfo"), StandardCharsets.ISO_8859_1)) {
            // A hypervisor may give many generations one name, and ARM cores have only numbers.
            List<String> numbers = new ArrayList<>();
            String name = architecture;
            for (String line = lines.readLine(); line != null && !line.isBlank(); line = lines.readLine()) {
                int colon = line.indexOf(':');
                switch (line.substring(0, Math.max(0, colon)).strip()) {
                    case "model name" -> name = line.substring(colon + 1).strip();
                    case "cpu family", "model", "CPU implementer", "CPU part" ->
                        numbers.add(line.substring(colon + 1).strip());
                    default -> {}
                }
            }
            return numbers.isEmpty() ? name : name + " (" + String.join("/", numbers) + ")";
        } catch (IOException noProc) {
            return architecture;
        }
    }
}
