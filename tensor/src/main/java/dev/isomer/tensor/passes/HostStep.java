package dev.isomer.tensor.passes;

import dev.isomer.tensor.Graph;
import dev.isomer.tensor.sizes.Size;
import org.jspecify.annotations.Nullable;

/**
 * What a node that is no kernel does, on the program's caller. The bodies of conditionals and loops stand in line between markers,
 * and no work may move across one:
 *
 * <pre>
 * IF … ELSE … END
 * BeginLoop [… WHILE] … END
 * </pre>
 */
public sealed interface HostStep {
    /** Runs a user's code. */
    record RunJava(Graph.JavaOp body) implements HostStep {}

    /**
     * Starts a loop, and writes the number of each trip.
     *
     * @param trips the most trips, or null if the node reads them
     */
    record BeginLoop(@Nullable Size trips) implements HostStep {}

    /** {@code IF} and {@code WHILE} read a condition. */
    enum Marker implements HostStep {
        IF,
        ELSE,
        WHILE,
        END
    }
}
