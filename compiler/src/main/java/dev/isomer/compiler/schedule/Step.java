package dev.isomer.compiler.schedule;

import java.util.ArrayList;
import java.util.List;

/** One call on a schedule: its names, then its number if it takes one. */
public record Step(Kind kind, List<String> names, long number) {
    /** The calls. */
    public enum Kind {
        SPLIT("split", true),
        TILE("tile", true),
        REORDER("reorder", false),
        VECTORIZE("vectorize", true),
        UNROLL("unroll", true),
        PARALLEL("parallel", false),
        PACK("pack", false),
        COMPUTE_AT("computeAt", false),
        PREFETCH("prefetch", true);

        private final String method;
        private final boolean takesNumber;

        Kind(String method, boolean takesNumber) {
            this.method = method;
            this.takesNumber = takesNumber;
        }
    }

    /** Returns the step as the user wrote it. */
    @Override
    public String toString() {
        List<String> arguments = new ArrayList<>();
        for (String name : names) {
            arguments.add('"' + name + '"');
        }
        if (kind.takesNumber) {
            arguments.add(Long.toString(number));
        }
        return kind.method + "(" + String.join(", ", arguments) + ")";
    }
}
