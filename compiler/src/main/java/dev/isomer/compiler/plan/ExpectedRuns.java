package dev.isomer.compiler.plan;

import dev.isomer.compiler.ir.Machine;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.InputArray;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Nodes;
import dev.isomer.compiler.lang.Substitution;
import dev.isomer.compiler.launch.Binding;
import dev.isomer.compiler.schedule.KeyRuns;
import dev.isomer.compiler.schedule.Nest;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The runs of equal keys that an output reads. If it is grouped by them, a block of it is priced one run at a time.
 *
 * @param length how many indices a run has on average
 */
record ExpectedRuns(KeyRuns runs, double length) {
    /** Shorter runs share too little. Each index then does best alone, with its own stream from memory. */
    private static final double SHORTEST = 1.5;

    /** Returns those of an input that is declared to lie in runs. */
    static @Nullable ExpectedRuns of(Nest nest, Binding binding, Machine machine) {
        if (machine.threads() > 0
                || !binding.definition().isOutput(nest.stage())
                || nest.stage().sweep() != null
                || binding.definition().recurrence(nest.stage()) != null) {
            return null;
        }
        for (Node node : nest.stage().nodes()) {
            InputArray keys =
                    node.form() instanceof Form.Load load && load.array() instanceof InputArray input ? input : null;
            KeyRuns runs = keys == null || keys.runValues() == 0 ? null : KeyRuns.of(nest, keys.name());
            if (runs != null) {
                double values = runs.keys().runValues();
                double rows = (double) Math.max(1, binding.extent(runs.axis()));
                return new ExpectedRuns(runs, rows / (values * (1 - StrictMath.pow(1 - 1 / values, rows))));
            }
        }
        return null;
    }

    boolean worthGrouping() {
        return length >= SHORTEST;
    }

    /** Returns an expression as it is within one run, where the key stands still. */
    Node within(Node value) {
        Map<Node, Node> keys = new HashMap<>();
        runs.loads().forEach(load -> keys.put(load, Nodes.constant(0)));
        return new Substitution(keys).of(value);
    }

    /** Returns the mean length of the runs in a block of so many indices, whose ends cut two of them short. */
    double lengthIn(double block) {
        return Math.max(1, Math.rint(block / (1 + (block - 1) / length)));
    }
}
