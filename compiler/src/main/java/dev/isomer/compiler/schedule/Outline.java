package dev.isomer.compiler.schedule;

import dev.isomer.compiler.lang.StageArray;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Prints a schedule as its loop nest. */
final class Outline {
    private final Nests schedule;
    private final @Nullable String marked;
    private final StringBuilder text = new StringBuilder();

    private Outline(Nests schedule, @Nullable String marked) {
        this.schedule = schedule;
        this.marked = marked;
    }

    /** Returns the loops of all stages, with an arrow at the one named {@code marked}. */
    static String of(Nests schedule, @Nullable String marked) {
        Outline outline = new Outline(schedule, marked);
        for (Nest nest : schedule.nests()) {
            if (nest.host() == null) {
                outline.print(nest, 0);
            } else if (nest.inlined()) {
                outline.text.append("inline ").append(nest.stage()).append('\n');
            }
        }
        return outline.text.toString();
    }

    private void print(Nest nest, int indent) {
        int depth = indent;
        if (schedule.nests().size() > 1 || nest.stage().parts().size() > 1) {
            text.repeat("  ", depth++)
                    .append("compute ")
                    .append(nest.stage().parts().stream().map(StageArray::name).collect(Collectors.joining(", ")))
                    .append('\n');
        }
        for (Loop loop : nest.loops()) {
            text.repeat("  ", depth++)
                    .append(loop.parallel() ? "parallel " : "for ")
                    .append(loop.name());
            if (loop.extent() >= 0) {
                text.append(" in ").append(loop.extent());
            }
            if (loop.grid() != null) {
                text.append(", bound to ").append(loop.grid());
            }
            if (loop.width() > 0) {
                text.append(", vectors of ").append(loop.width());
            }
            if (loop.unroll() > 0) {
                text.append(", unrolled by ").append(loop.unroll());
            }
            String keys = schedule.groupedBy(loop);
            if (keys != null) {
                text.append(", in runs of ").append(keys);
            }
            for (Nest.Prefetch prefetch : nest.prefetches()) {
                if (prefetch.loop().equals(loop.name())) {
                    text.append(", prefetch " + prefetch.operand() + " " + prefetch.distance() + " ahead");
                }
            }
            text.append(loop.name().equals(marked) ? "      <-- here\n" : "\n");
            for (Nest guest : schedule.guests(loop)) {
                print(guest, depth);
            }
        }
    }
}
