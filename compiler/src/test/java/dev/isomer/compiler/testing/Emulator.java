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
import java.util.List;
import java.util.Optional;

/** The one process of {@code emulate-avx512}. It starts on first use, and ends when this JVM closes its input. */
final class Emulator {
    private static final Path SCRIPT =
            Path.of(System.getProperty("isomer.root", "."), "../shared/scripts/emulate-avx512");
    private static final String PYTHON = System.getenv().getOrDefault("ISOMER_PYTHON", "");
    private static final Optional<String> ABSENCE = probe();

    private static Process process;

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

    /** Runs a function that sees just {@code memory}, at its real addresses, and copies its writes back. */
    static synchronized void call(long entry, List<Long> arguments, List<MemorySegment> memory) {
        List<MemorySegment> regions =
                memory.stream().filter(segment -> segment.byteSize() > 0).toList();
        List<String> encoded = new ArrayList<>();
        for (MemorySegment region : regions) {
            String data = Base64.getEncoder().encodeToString(region.toArray(ValueLayout.JAVA_BYTE));
            encoded.add("{\"address\": " + region.address() + ", \"data\": \"" + data + "\"}");
        }
        String answer =
                exchange("{\"entry\": " + entry + ", \"args\": " + arguments + ", \"regions\": " + encoded + "}");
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

    private static String exchange(String request) {
        try {
            if (process == null) {
                process = new ProcessBuilder(PYTHON, SCRIPT.toString())
                        .redirectError(ProcessBuilder.Redirect.INHERIT)
                        .start();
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
