package dev.isomer.compiler.testing;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.BufferedReader;
import java.io.BufferedWriter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Calls {@code emulate-avx512}. Its CPU keeps decoded instructions from one call to the next, whatever code the next one
 * brings, so each piece of code has a process of its own. One takes a fifth of a second to start, and ends with this JVM.
 */
final class Emulator {
    private static final Path SCRIPT =
            Path.of(System.getProperty("isomer.root", "."), "../shared/scripts/emulate-avx512");
    private static final String PYTHON = System.getenv().getOrDefault("ISOMER_PYTHON", "");
    private static final Optional<String> ABSENCE = probe();

    private static final int MOST_PROCESSES = 24;

    /** By the code that each has run, the least recently used first. */
    private static final LinkedHashMap<MemorySegment, Process> PROCESSES = new LinkedHashMap<>(16, 0.75f, true);

    private Emulator() {}

    /** Returns why the emulator cannot run here, if it cannot. */
    static Optional<String> absence() {
        return ABSENCE;
    }

    private static Optional<String> probe() {
        if (!Files.isRegularFile(SCRIPT)) {
            return Optional.of("the emulator " + SCRIPT + " is absent");
        } else if (PYTHON.isEmpty()) {
            return Optional.of("ISOMER_PYTHON does not name a Python that has bochscpu-python");
        }
        try {
            String look = "import importlib.util, sys; sys.exit(importlib.util.find_spec('bochscpu') is None)";
            int status = new ProcessBuilder(PYTHON, "-c", look)
                    .start()
                    .onExit()
                    .join()
                    .exitValue();
            return status == 0 ? Optional.empty() : Optional.of(PYTHON + " lacks bochscpu-python");
        } catch (IOException failure) {
            return Optional.of("ISOMER_PYTHON does not start: " + failure.getMessage());
        }
    }

    /** Runs a function that sees just {@code code} and {@code memory}, at their real addresses, and copies its writes back. */
    static synchronized void call(MemorySegment code, int entry, List<Long> arguments, List<MemorySegment> memory) {
        // The code goes first, so that it lands in the same physical pages in every call.

        List<MemorySegment> regions = Stream.concat(Stream.of(code), memory.stream())
                .filter(segment -> segment.byteSize() > 0)
                .toList();
        List<String> encoded = new ArrayList<>();
        for (MemorySegment region : regions) {
            String data = Base64.getEncoder().encodeToString(region.toArray(ValueLayout.JAVA_BYTE));
            encoded.add("{\"address\": " + region.address() + ", \"data\": \"" + data + "\"}");
        }
        String answer = exchange(
                code,
                "{\"entry\": " + (code.address() + entry) + ", \"args\": " + arguments + ", \"regions\": " + encoded
                        + "}");
        if (answer == null || !answer.startsWith("{\"regions\"")) {
            throw new AssertionError("the emulator answered " + answer);
        }
        // Base64 has no quotation marks, so every other piece after the key is one region.
        String[] pieces = answer.split("\"", -1);
        for (int i = 0; i < regions.size(); i++) {
            MemorySegment after = MemorySegment.ofArray(Base64.getDecoder().decode(pieces[3 + 2 * i]));
            if (!regions.get(i).isReadOnly() && regions.get(i).mismatch(after) >= 0) {
                regions.get(i).copyFrom(after);
            }
        }
    }

    private static String exchange(MemorySegment code, String request) {
        try {
            Process process = PROCESSES.get(code);
            if (process == null) {
                if (PROCESSES.size() == MOST_PROCESSES) {
                    PROCESSES.pollFirstEntry().getValue().destroy();
                }
                process = new ProcessBuilder(PYTHON, SCRIPT.toString())
                        .redirectError(ProcessBuilder.Redirect.INHERIT)
                        .start();
                PROCESSES.put(code, process);
            }
            BufferedWriter input = process.outputWriter(US_ASCII);
            input.append(request).append('\n').flush();
            BufferedReader output = process.inputReader(US_ASCII);
            return output.readLine();
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }
}
