package dev.isomer.compiler;

import dev.isomer.compiler.targets.Backends;
import java.util.List;
import java.util.Optional;

/**
 * A back end that kernels are compiled for. Every target gives the same bits. An open set: later releases add targets.
 * Only Isomer implements this interface.
 */
public interface Target {
    /**
     * Returns every CPU target, usable here or not, the most preferred first. The last is the reference interpreter. The
     * GPU targets come only from {@link #named}.
     */
    static List<Target> all() {
        return List.copyOf(Backends.ALL);
    }

    /**
     * Returns the target of this name, in any letter case, or refuses with the reason that it cannot run here. Naming
     * {@code opencl} or {@code cuda} loads that driver, for the rest of the process.
     */
    static Target named(String name) {
        return Backends.named(name);
    }

    /** Returns the most preferred CPU target that can run here. A fall back to {@code jvm} is logged once. */
    static Target best() {
        return Backends.best();
    }

    /** Returns the name that {@link #named} and {@code --target} take. */
    String name();

    /** Returns one line on what it emits. */
    String description();

    /** Returns why it cannot run in this process, and what would mend that; or nothing if it can. */
    Optional<String> unavailable();
}
