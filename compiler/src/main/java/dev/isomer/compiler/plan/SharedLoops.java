package dev.isomer.compiler.plan;

import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.StageArray;
import dev.isomer.compiler.schedule.Nest;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.runtime.IsomerException;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Finds the stages that have so much in common that they should be computed in the same loops. */
final class SharedLoops {
    private SharedLoops() {}

    /** Returns a schedule with no steps but those that merge such stages. */
    static Nests of(Nests plain) {
        List<StageArray> stages = plain.nests().stream().map(Nest::stage).toList();
        Nests shared = plain;
        for (int later = 1; later < stages.size(); later++) {
            for (StageArray earlier : stages.subList(0, later)) {
                if (!alike(plain, earlier, stages.get(later))) {
                    continue;
                }
                // The last output keeps its loops, which a hint names.
                boolean keeps = earlier.equals(plain.definition().outputs().getLast());
                String other = stages.get(later).name();
                try {
                    shared = keeps
                            ? shared.computeWith(other, earlier.name())
                            : shared.computeWith(earlier.name(), other);
                } catch (IsomerException _) {
                    // One needs the other, or they are together already.
                }
            }
        }
        return shared;
    }

    /** Shared loops are run whole. Outputs are anyway, and for other stages only a fold is worth it. */
    private static boolean alike(Nests plain, StageArray a, StageArray b) {
        if (!a.axes().equals(b.axes())) {
            return false;
        }
        boolean outputs = plain.definition().isOutput(a) && plain.definition().isOutput(b);
        return !Collections.disjoint(work(a, outputs), work(b, outputs));
    }

    private static Set<Object> work(StageArray stage, boolean loadsToo) {
        Set<Object> work = new HashSet<>();
        for (Node node : stage.nodes()) {
            if (node.form() instanceof Form.Result result) {
                work.add(result.fold());
            } else if (loadsToo
                    && node.form() instanceof Form.Load load
                    && !node.free().isEmpty()) {
                work.add(load);
            }
        }
        return work;
    }
}
