package dev.isomer.compiler.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** The programs that run and read AArch64 code here. Nothing in a test installs them: {@code .ci/run} does. */
public final class ArmTools {
    public static final Path ON_AARCH64 = Path.of(System.getProperty("isomer.root", "."), "scripts/on-aarch64");

    private static final Path CACHE = Path.of(
            System.getenv()
                    .getOrDefault(
                            "PLATFORM_CACHE",
                            System.getenv().getOrDefault("XDG_CACHE_HOME", System.getenv("HOME") + "/.cache")
                                    + "/isomer-platforms"),
            "aarch64");

    static final Path QEMU = CACHE.resolve("qemu-aarch64");

    private ArmTools() {}

    /** Returns why LLVM cannot be used, if it cannot. */
    public static Optional<String> withoutLlvm() {
        return Files.isExecutable(Path.of("/usr/bin/llvm-mc-22"))
                ? Optional.empty()
                : Optional.of("Debian's llvm-22 is not installed");
    }

    /** Returns why qemu or LLVM cannot be used, if either cannot. */
    public static Optional<String> absence() {
        return Files.exists(CACHE.resolve("ready"))
                ? withoutLlvm()
                : Optional.of("qemu is not set up: run scripts/on-aarch64 -version");
    }

    /** Returns the words that LLVM assembles a text to, as bytes. */
    public static byte[] assemble(String text) {
        byte[] object = run(
                text.getBytes(java.nio.charset.StandardCharsets.US_ASCII),
                "llvm-mc-22",
                "-triple=aarch64",
                "-mcpu=neoverse-v1",
                "-filetype=obj");
        return run(object, "llvm-objcopy-22", "-O", "binary", "--only-section=.text", "-", "-");
    }

    /** Returns what a program prints. It fails if the program complains of anything. */
    static byte[] run(byte[] input, String... command) {
        try {
            Path in = Files.write(Files.createTempFile("isomer-in", ""), input);
            Path errors = Files.createTempFile("isomer-errors", "");
            try {
                Process process = new ProcessBuilder(command)
                        .redirectInput(in.toFile())
                        .redirectError(errors.toFile())
                        .start();
                byte[] output = process.getInputStream().readAllBytes();
                if (process.onExit().join().exitValue() != 0 || Files.size(errors) > 0) {
                    throw new AssertionError(String.join(" ", command) + ": "
                            + Files.readString(errors).lines().limit(12).toList());
                }
                return output;
            } finally {
                Files.delete(in);
                Files.delete(errors);
            }
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }
}
