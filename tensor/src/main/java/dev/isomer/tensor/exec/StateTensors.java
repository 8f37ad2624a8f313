package dev.isomer.tensor.exec;

import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.launch.Backing;
import dev.isomer.tensor.memory.View;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Checks the tensors that a run is given for its graph's states. Kernels write them where they lie, so none can be copied. */
final class StateTensors {
    private StateTensors() {}

    /** Returns what tells this memory from any other. */
    static List<Object> checked(Map<String, View> states) {
        List<Object> identity = new ArrayList<>();
        Map<String, View> others = new HashMap<>();
        states.forEach((name, state) -> {
            Staging.requireWritable(state, name, others);
            String obstacle = state.dense() ? Backing.obstacle(state.segment()) : "it is not row-major";
            if (obstacle != null) {
                throw invalid("the state " + name + " cannot be used where it lies: " + obstacle);
            }
            others.put(name, state);
            // Segments are equal if they start at one address. The scope tells apart the arenas that have had it.
            identity.addAll(List.of(state.segment(), state.segment().scope()));
        });
        return identity;
    }
}
