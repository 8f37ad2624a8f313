package dev.isomer.compiler.launch;

import java.util.Optional;

/** The loaded code of a routine's phases. Thread-safe. */
public interface Code {
    /**
     * Claims and computes blocks of one phase until the ticket of {@code range} reaches {@code end}. Other workers may
     * be claiming from the same range.
     */
    void run(int phase, Frame frame, int worker, int range, long end);

    byte[] bytes();

    /** See {@link Executable#handicap}. */
    default Optional<String> handicap() {
        return Optional.empty();
    }
}
