package dev.isomer.compiler.fuzz;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Predicate;

/** Shrinks a failing case by dropping and zeroing runs of its choices, while it still fails and its text gets shorter. */
final class Shrinker {
    private final Predicate<Case> fails;
    private int triesLeft = 3000;
    private Case best;

    private Shrinker(Case failing, Predicate<Case> fails) {
        this.best = failing;
        this.fails = fails;
    }

    static Case shrink(Case failing, Predicate<Case> fails) {
        Shrinker shrinker = new Shrinker(failing, fails);
        for (Case before = null; !shrinker.best.equals(before); ) {
            before = shrinker.best;
            for (int run = 32; run > 0; run /= 2) {
                shrinker.sweep(true, run);
                shrinker.sweep(false, run);
            }
        }
        return shrinker.best;
    }

    private List<Integer> tape(boolean ofSchedule) {
        return ofSchedule ? best.scheduleTape() : best.algorithmTape();
    }

    private void sweep(boolean ofSchedule, int run) {
        for (int at = 0; at < tape(ofSchedule).size() && triesLeft > 0; at += Math.max(1, run / 2)) {
            List<Integer> zeroed = new ArrayList<>(tape(ofSchedule));
            List<Integer> dropped = new ArrayList<>(zeroed);
            int end = Math.min(at + run, zeroed.size());
            Collections.fill(zeroed.subList(at, end), 0);
            dropped.subList(at, end).clear();
            if (!adopt(ofSchedule, dropped)) {
                adopt(ofSchedule, zeroed);
            }
        }
    }

    private boolean adopt(boolean ofSchedule, List<Integer> tape) {
        Case candidate = Case.of(
                best.seed(),
                Choices.replaying(ofSchedule ? best.algorithmTape() : tape),
                Choices.replaying(ofSchedule ? tape : best.scheduleTape()));
        if (candidate.toString().length() >= best.toString().length()) {
            return false;
        }
        triesLeft--;
        boolean stillFails = fails.test(candidate);
        best = stillFails ? candidate : best;
        return stillFails;
    }
}
