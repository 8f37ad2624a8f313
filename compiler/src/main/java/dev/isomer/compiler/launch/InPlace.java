package dev.isomer.compiler.launch;

import dev.isomer.compiler.Stage;
import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.StageArray;
import dev.isomer.compiler.lang.StateArray;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** Whether an output may take an input's memory. It follows from the algorithm alone, so it holds under every schedule. */
public enum InPlace {
    /** Each element of the output depends on the input only at its own index, and no other output depends on it. */
    DIRECT,

    /** Other outputs read the input at their own indices too. They may run later, so they need a copy of it. */
    THROUGH_COPY,

    /** Some output reads the input elsewhere than at its own index. */
    REFUSED;

    static InPlace of(Definition definition, StageArray output, Array input) {
        Readers readers = new Readers(definition, input);
        for (StageArray stage : readers.arrays) {
            // A state has all of its initial value before anything is made from its last one.
            if (stage.target() instanceof StateArray state
                    && (definition.recurrence(stage) != null || !readsLast(output, state))) {
                return REFUSED;
            }
        }
        if (output.scatter() != null) {
            return readers.updatesOneSlot(output) ? DIRECT : REFUSED;
        }
        InPlace verdict = DIRECT;
        for (Stage each : definition.outputs()) {
            StageArray stage = (StageArray) each;
            StageArray.Scatter scatter = stage.scatter();
            if (scatter != null && scatter.slots().equals(input)) {
                return REFUSED;
            } else if (!readers.arrays.contains(stage)) {
                continue;
            } else if (!readers.readsOnlyAt(stage, stage.axes())) {
                return REFUSED;
            }
            verdict = verdict == DIRECT && !stage.equals(output) ? THROUGH_COPY : verdict;
        }
        return verdict;
    }

    private static boolean readsLast(StageArray stage, StateArray state) {
        return stage.nodes().stream()
                .anyMatch(node ->
                        node.form() instanceof Form.Load load && load.array().equals(state) && state.isLast(load));
    }

    /** The stages that depend on an input. An output ends a chain of them, since later stages read its stored elements. */
    private static final class Readers {
        private final Definition definition;
        private final Array input;
        private final Set<StageArray> arrays = new HashSet<>();
        private final Map<StageArray, List<AxisNode>> checked = new HashMap<>();

        Readers(Definition definition, Array input) {
            this.definition = definition;
            this.input = input;
            for (StageArray stage : definition.stages()) {
                if (stage.nodes().stream().anyMatch(this::reachesInput)) {
                    arrays.add(stage);
                }
            }
        }

        private boolean reachesInput(Node node) {
            return node.form() instanceof Form.Load load
                    && (load.array().equals(input)
                            || (load.array() instanceof StageArray stage
                                    && arrays.contains(stage)
                                    && !definition.isOutput(stage)));
        }

        /** Returns whether an element of the stage depends only on the element of the input that these of its axes name. */
        boolean readsOnlyAt(StageArray stage, List<AxisNode> index) {
            List<AxisNode> earlier = checked.putIfAbsent(stage, index);
            if (earlier != null) {
                return earlier.equals(index);
            }
            for (Node node : stage.nodes()) {
                // Inside a fold over one of the stage's own axes, that axis is no longer the element's index.
                if (node.form() instanceof Form.Result(Fold fold, int _) && index.contains(fold.axis())) {
                    if (anyReachesInput(fold.updates(), new HashSet<>())) {
                        return false;
                    }
                } else if (reachesInput(node) && !loadsOnlyAt((Form.Load) node.form(), index)) {
                    return false;
                }
            }
            return true;
        }

        /**
         * Returns whether the input's only reader is an output that is scattered to a single slot, and reads each element's own place in
         * some slot. Whichever slot that is, no other element writes it.
         */
        boolean updatesOneSlot(StageArray output) {
            int position = Objects.requireNonNull(output.scatter()).position();
            List<AxisNode> place = new ArrayList<>(output.axes());
            if (place.remove(position).knownExtent() != 1 || !arrays.equals(Set.of(output))) {
                return false;
            }
            for (Node node : output.nodes()) {
                if (node.form() instanceof Form.Result(Fold fold, int _) && place.contains(fold.axis())) {
                    return false;
                } else if (reachesInput(node)) {
                    List<Node> index = new ArrayList<>(node.form().operands());
                    if (index.size() == place.size() + 2) {
                        index.subList(position, position + 2).clear();
                    }
                    if (!index.equals(place)) {
                        return false;
                    }
                }
            }
            return definition.outputs().stream()
                    .map(each -> ((StageArray) each).scatter())
                    .noneMatch(scatter -> scatter != null && scatter.slots().equals(input));
        }

        private boolean anyReachesInput(List<Node> nodes, Set<Node> seen) {
            for (Node node : nodes) {
                if (seen.add(node)
                        && (reachesInput(node)
                                || anyReachesInput(node.form().operands(), seen)
                                || (node.form() instanceof Form.Result(Fold fold, int _)
                                        && anyReachesInput(fold.updates(), seen)))) {
                    return true;
                }
            }
            return false;
        }

        private boolean loadsOnlyAt(Form.Load load, List<AxisNode> index) {
            if (!(load.array() instanceof StageArray stage)) {
                return load.operands().equals(index);
            }
            List<AxisNode> inner = new ArrayList<>();
            for (AxisNode axis : index) {
                int dimension = load.operands().indexOf(axis);
                // The index of a shorter stage would be clamped to another element.
                if (dimension < 0 || !sameExtent(axis, stage.axes().get(dimension))) {
                    return false;
                }
                inner.add(stage.axes().get(dimension));
            }
            return readsOnlyAt(stage, inner);
        }

        private static boolean sameExtent(AxisNode a, AxisNode b) {
            return a.extent().equals(b.extent()) || (a.knownExtent() >= 0 && a.knownExtent() == b.knownExtent());
        }
    }
}
