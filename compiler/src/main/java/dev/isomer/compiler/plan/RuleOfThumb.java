package dev.isomer.compiler.plan;

import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.schedule.Loop;
import dev.isomer.compiler.schedule.Nest;
import dev.isomer.compiler.schedule.Nests;
import java.util.List;

/** Computes each stage whole: vectors along its last axis, rows unrolled where it folds, outer loops in parallel. */
public final class RuleOfThumb {
    private static final int ROWS = 4;
    private static final int BLOCK = 4096;

    private RuleOfThumb() {}

    /** Returns a schedule for a machine with so many lanes and registers. */
    public static Nests schedule(Definition definition, int lanes, int registers) {
        Nests plain = Nests.of(definition);
        Nests loops = plain;
        for (Nest nest : plain.nests()) {
            List<Loop> own = nest.loops().subList(0, nest.stage().axes().size());
            if (own.isEmpty()) {
                continue;
            }
            boolean jams = registers >= 16 && !nest.folds().isEmpty();
            String columns = own.getLast().name();
            if (own.size() == 1) {
                loops = loops.tile(columns, jams ? 4L * lanes : BLOCK).parallel(columns + "_tile");
                columns += "_lane";
            } else {
                String rows = own.get(own.size() - 2).name();
                loops = loops.tile(rows, ROWS).parallel(rows + "_tile").unroll(rows + "_lane", jams ? ROWS : 1);
            }
            loops = loops.tile(columns, (jams ? 2L : 1L) * lanes).vectorize(columns + "_lane", lanes);
        }
        return loops;
    }
}
