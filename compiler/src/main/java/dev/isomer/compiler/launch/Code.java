package dev.isomer.compiler.launch;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The loaded code of a routine's phases. Thread-safe. */
public interface Code {
    /**
     * Claims and computes blocks of one phase until the ticket of {@code range} reaches {@code end}. Other workers may
     * be claiming from the same range.
     */
    void run(int phase, Frame frame, int worker, int range, long end);

    byte[] bytes();

    /** Returns why it cannot use an operand that is on the heap or mapped, or null if it can. */
    default @Nullable String obstacle(Operand operand, Demand demand) {
        return Backing.obstacle(operand.segment());
    }

    /** See {@link Executable#handicap}. */
    default Optional<String> handicap() {
        return Optional.empty();
    }
}
