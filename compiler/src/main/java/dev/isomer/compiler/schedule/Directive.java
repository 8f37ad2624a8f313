package dev.isomer.compiler.schedule;

import dev.isomer.compiler.LoopStep;
import java.util.ArrayList;
import java.util.List;

/** One call on a schedule: its names, then its number if it takes one. */
public record Directive(Kind kind, List<String> names, long number) implements LoopStep {
    /** The calls. */
    public enum Kind {
        SPLIT("split", true),
        TILE("tile", true),
        REORDER("reorder", false),
        VECTORIZE("vectorize", true),
        UNROLL("unroll", true),
        PARALLEL("parallel", false),
        BIND("bind", false),
        PACK("pack", false),
        COMPUTE_AT("computeAt", false),
        PREFETCH("prefetch", true),
        INLINE("inline", false),
        DIVIDE("divide", true),
        COMPUTE_WITH("computeWith", false),
        GROUP_BY("groupBy", false);

        final String method;
        private final boolean takesNumber;

        Kind(String method, boolean takesNumber) {
            this.method = method;
            this.takesNumber = takesNumber;
        }

        /** Returns whether the first name is an operand's or a stage's. */
        boolean namesArray() {
            return this == PACK
                    || this == COMPUTE_AT
                    || this == PREFETCH
                    || this == INLINE
                    || this == COMPUTE_WITH
                    || this == GROUP_BY;
        }

        public boolean takes(int names) {
            return switch (this) {
                case SPLIT, TILE, VECTORIZE, UNROLL, PARALLEL, INLINE, DIVIDE -> names == 1;
                case BIND, COMPUTE_AT, COMPUTE_WITH, PREFETCH, GROUP_BY -> names == 2;
                case REORDER, PACK -> names >= 1;
            };
        }
    }

    @Override
    public String operation() {
        return kind.method;
    }

    /** Returns the step as the user wrote it. */
    @Override
    public String toString() {
        List<String> arguments = new ArrayList<>();
        for (String name : names) {
            arguments.add(kind == Kind.BIND && !arguments.isEmpty() ? name : '"' + name + '"');
        }
        if (kind.takesNumber) {
            arguments.add(Long.toString(number));
        }
        return kind.method + "(" + String.join(", ", arguments) + ")";
    }
}
