package dev.isomer.compiler.lang;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Stage;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The implementation of {@link Algorithm}: the outputs, and everything that they reach. */
public final class Definition implements Algorithm {
    /** The most inputs and stages that one algorithm may have. */
    public static final int MAX_ARRAYS = 60;

    /** The most nodes that one algorithm may have. */
    public static final int MAX_NODES = 20_000;

    private final String name;
    private final List<StageArray> outputs = new ArrayList<>();
    private final List<StageArray> stages = new ArrayList<>();
    private final List<InputArray> inputs = new ArrayList<>();
    private final List<Array> operands = new ArrayList<>();
    private final List<ParamNode> params = new ArrayList<>();
    private final List<AxisNode> axes = new ArrayList<>();
    private final List<StateArray> states = new ArrayList<>();
    private final List<Recurrence> recurrences = new ArrayList<>();
    private final Map<String, Array> arrays = new HashMap<>();
    private final Set<Node> seen = new HashSet<>();

    private Definition(String name) {
        this.name = Nodes.name("an algorithm", name);
    }

    /** See {@link Algorithm#of(String, Stage...)}. */
    public static Definition of(String name, List<Stage> outputs) {
        Definition definition = new Definition(name);
        Nodes.require(!outputs.isEmpty(), name + " has no output");
        for (Stage output : outputs) {
            Nodes.require(!definition.outputs.contains(output), name + " lists the output " + output + " twice");
            definition.outputs.add((StageArray) output);
            definition.add((StageArray) output);
        }
        // An update may read further states.
        for (int i = 0; i < definition.states.size(); i++) {
            definition.add(definition.states.get(i).next());
        }
        if (!definition.states.isEmpty()) {
            definition.recurrences.addAll(Recurrence.gather(definition.stages));
        }
        definition.operands.addAll(definition.inputs);
        definition.operands.addAll(definition.outputs);
        definition.checkParams();
        return definition;
    }

    private void add(Array array) {
        Array known = arrays.putIfAbsent(array.name(), array);
        if (known != null) {
            Nodes.require(known.equals(array), name + " has two different arrays named " + array.name());
            return;
        }
        if (arrays.size() > MAX_ARRAYS) {
            throw new IsomerException(Reason.TOO_LONG, name + " has more than " + MAX_ARRAYS + " inputs and stages");
        }
        for (AxisNode axis : array.shape()) {
            add(axis);
        }
        switch (array) {
            case InputArray input -> inputs.add(input);
            case StateArray state -> {
                states.add(state);
                add(state.initial());
            }
            case StageArray stage -> {
                for (Node node : stage.nodes()) {
                    add(node);
                }
                StageArray.Scatter scatter = stage.scatter();
                if (scatter != null) {
                    add(scatter.slots());
                }
                stages.add(stage);
            }
        }
    }

    private void add(Node node) {
        if (!seen.add(node)) {
            return;
        }
        if (seen.size() > MAX_NODES) {
            throw new IsomerException(Reason.TOO_LONG, name + " has more than " + MAX_NODES + " operations");
        }
        for (Node operand : node.form().operands()) {
            add(operand);
        }
        if (node instanceof ParamNode param) {
            params.add(param);
        } else if (node instanceof AxisNode axis) {
            axes.add(axis);
            add(axis.extent());
        } else if (node.form() instanceof Form.Load load) {
            add(load.array());
            if (load.array() instanceof StateArray state && state.followsUpdate(load)) {
                add(state.next());
            }
        } else if (node.form() instanceof Form.Result result) {
            add(result.fold().axis());
        }
    }

    private void checkParams() {
        Set<Node> readable = new HashSet<>();
        for (Array operand : operands) {
            for (AxisNode axis : operand.shape()) {
                readable.add(axis.extent());
            }
        }
        Set<String> names = new HashSet<>();
        for (ParamNode param : params) {
            if (param.inferred()) {
                Nodes.require(
                        readable.contains(param),
                        "the dynamic axis " + param.name() + " is a dimension of no input or output of " + name
                                + ", so no call could give its extent: derive it from a Param");
            } else {
                Nodes.require(names.add(param.name()), name + " has two different parameters named " + param.name());
            }
        }
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public List<Input> inputs() {
        return List.copyOf(inputs);
    }

    @Override
    public List<Stage> outputs() {
        return List.copyOf(outputs);
    }

    /** Returns every stage, each after those that it reads, and those of a recurrence side by side. */
    public List<StageArray> stages() {
        return stages;
    }

    /** Returns the arrays that a call supplies: the inputs, then the outputs. */
    public List<Array> operands() {
        return operands;
    }

    /** Returns the scalars of a call, dynamic extents included. */
    public List<ParamNode> params() {
        return params;
    }

    /** Returns every axis of every array and fold. */
    public List<AxisNode> axes() {
        return axes;
    }

    public List<Recurrence> recurrences() {
        return recurrences;
    }

    /** Returns the recurrence in whose steps a stage is computed. */
    public @Nullable Recurrence recurrence(StageArray stage) {
        for (Recurrence recurrence : recurrences) {
            if (recurrence.stages().contains(stage)) {
                return recurrence;
            }
        }
        return null;
    }

    public boolean isOutput(Array array) {
        return array instanceof StageArray stage && outputs.contains(stage);
    }

    /** Returns the equations. Two algorithms with the same text compute the same from the same operands. */
    @Override
    public String toString() {
        return new Equations().algorithm(this);
    }
}
