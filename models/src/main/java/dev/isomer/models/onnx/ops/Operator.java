package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.NodeProto;
import dev.isomer.models.onnx.ops.InputRule.Trait;
import dev.isomer.models.weights.ConstantStore;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import dev.isomer.tensor.Weights;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One row of the table: what a node of this type may hold, and which method of the family {@code F} maps it to ops. */
public final class Operator<F extends OnnxNode> {
    /** The oldest opset of its domain in which it has the meaning that is implemented. */
    public final int since;

    private final Function<OnnxNode, F> family;
    private final Function<F, Tensor> mapping;
    private List<InputRule> inputs = List.of(OnnxNode.FLOAT);
    int outputs = 1;
    private Function<F, DataType> type = node -> node.type(0);
    private BiFunction<F, ConstantStore, @Nullable Weights> second = (_, _) -> null;
    private BiConsumer<F, PackedParts> packer = (_, _) -> {};
    List<Integer> packedInputs = List.of();
    List<String> packedAttributes = List.of();
    private final Map<String, Predicate<NodeProto>> refused = new HashMap<>();
    final Map<String, List<String>> attributes = new HashMap<>();
    private @Nullable Function<List<Dim>, @Nullable Dim> onSizes;
    private boolean strings;
    boolean alwaysRuns;
    boolean givesContainers;

    /** Runs it on the caller, between programs, in place of the mapping. */
    @Nullable
    Function<HostNode, List<RunValue>> host;

    @Nullable
    BiFunction<F, Integer, @Nullable Integer> countedAxis;

    Operator(int since, Function<OnnxNode, F> family, Function<F, Tensor> mapping) {
        this.since = since;
        this.family = family;
        this.mapping = mapping;
    }

    /** Sets its inputs, where it does not take one of floats. */
    Operator<F> takes(InputRule... rules) {
        inputs = List.of(rules);
        return this;
    }

    /** Names the attributes that it knows. Any other might change the meaning, and is refused at load. */
    Operator<F> reads(String... names) {
        List.of(names).forEach(name -> attributes.put(name, List.of()));
        return this;
    }

    /** Adds an attribute that may have only these values, of which the first is the default. */
    Operator<F> choice(String name, String... values) {
        attributes.put(name, List.of(values));
        return this;
    }

    /** Refuses at load the nodes that use something, which {@code what} names. */
    Operator<F> refuses(String what, Predicate<NodeProto> uses) {
        refused.put(what, uses);
        return this;
    }

    /** Refuses at load the inputs from a position on, which have these names. */
    Operator<F> refusesInputs(int first, String... names) {
        IntStream.range(0, names.length).forEach(i -> refuses("the input " + names[i], node -> node.takes(first + i)));
        return this;
    }

    /** Names what a node uses that is not supported. */
    List<String> refusals(NodeProto node) {
        Stream<String> used = refused.entrySet().stream()
                .filter(entry -> entry.getValue().test(node))
                .map(entry -> node.op() + " with " + entry.getKey());
        return Stream.concat(node.beyond(attributes, outputs).stream(), used).toList();
    }

    Operator<F> outputs(int most) {
        outputs = most;
        return this;
    }

    /** Sets the type of the first output, where it is not that of the first input. */
    Operator<F> gives(Function<F, DataType> firstOutput) {
        type = firstOutput;
        return this;
    }

    /** Sets what packs a constant second input, at load. It returns null to leave that as it is. */
    Operator<F> packs(BiFunction<F, ConstantStore, @Nullable Weights> weights) {
        second = weights;
        return this;
    }

    /**
     * Sets what makes named parts of some inputs and attributes, at load, if those of the inputs that a node has are all constants. It
     * sees no other input. If it makes any part, the inputs keep only their types and shapes, and the attributes are dropped. A node
     * that packs attributes is always packed, and never folded.
     */
    Operator<F> packs(List<Integer> inputs, List<String> attributes, BiConsumer<F, PackedParts> parts) {
        packedInputs = inputs;
        packedAttributes = attributes;
        packer = parts;
        return this;
    }

    /** Sets what it makes of one element of each input, where all are sizes. It returns null to leave them to the mapping. */
    Operator<F> onSizes(Function<List<Dim>, @Nullable Dim> function) {
        onSizes = function;
        return this;
    }

    @Nullable
    Dim onSizes(List<Dim> elements) {
        return onSizes == null ? null : onSizes.apply(elements);
    }

    /** Lets its inputs be strings, which the mapping sees as I32 codes. Without this, only an op that moves elements takes them. */
    Operator<F> takesStrings() {
        strings = true;
        return this;
    }

    /** Keeps it from being folded or evaluated ahead. Its mapping is always given a graph's scope. */
    Operator<F> alwaysRuns() {
        alwaysRuns = true;
        return this;
    }

    /** Says that its outputs may be sequences or optionals. */
    Operator<F> givesContainers() {
        givesContainers = true;
        return this;
    }

    /**
     * Says that elements decide one extent of its outputs. The mapping gives them padded, and after the last of them that extent, as a
     * vector of one int64. The function names each output's axis, or null if it has none.
     */
    Operator<F> counted(BiFunction<F, Integer, @Nullable Integer> axis) {
        countedAxis = axis;
        return alwaysRuns();
    }

    @Nullable
    Integer countedAxis(OnnxNode node, int output) {
        return countedAxis == null ? null : countedAxis.apply(family.apply(node), output);
    }

    /** Returns whether a node whose inputs are constants is evaluated at load. */
    boolean folds() {
        return !alwaysRuns && host == null && packedAttributes.isEmpty();
    }

    /** Returns whether symbolic sizes in an input can come out as such. */
    boolean keepsSizes(int input) {
        return onSizes != null || is(input, Trait.ONLY_MOVED);
    }

    private @Nullable InputRule rule(int input) {
        boolean repeats = !inputs.isEmpty() && inputs.getLast().traits().contains(Trait.REPEATED);
        return input < inputs.size() ? inputs.get(input) : repeats ? inputs.getLast() : null;
    }

    boolean is(int input, Trait trait) {
        InputRule rule = rule(input);
        return rule != null && rule.traits().contains(trait);
    }

    /** Refuses inputs that are missing, too many, or of the wrong type. */
    void checkInputs(OnnxNode node) {
        for (int i = 0; i < Math.max(node.values.size(), inputs.size()); i++) {
            InputRule rule = rule(i);
            boolean spare = rule == null || is(i, Trait.OPTIONAL) || (is(i, Trait.REPEATED) && i == node.values.size());
            OnnxNode.require(node.has(i) || spare, "its input " + i + " is missing");
            OnnxNode.require(!node.has(i) || rule != null, "it has too many inputs");
            if (node.has(i) && node.type(i) == DataType.STRING && !takesStrings(node, i)) {
                throw OnnxNode.unsupported("its input " + i + " cannot be string");
            } else if (rule != null && node.has(i) && !rule.admits().test(node.type(i), node.type(0))) {
                String beside = rule.admits().test(node.type(i), node.type(i)) ? " beside " + node.type(0) : "";
                throw OnnxNode.unsupported("its input " + i + " cannot be " + node.type(i) + beside);
            }
        }
    }

    private boolean takesStrings(OnnxNode node, int input) {
        boolean moved = is(input, Trait.ONLY_MOVED) && type(node) == DataType.STRING;
        return strings || (node.type(0) == DataType.STRING && (moved || is(input, Trait.UNREAD)));
    }

    DataType type(OnnxNode node) {
        return type.apply(family.apply(node));
    }

    @Nullable
    Weights pack(OnnxNode node, ConstantStore store) {
        return second.apply(family.apply(node), store);
    }

    Map<String, OnnxValue> packParts(OnnxNode node, ConstantStore store) {
        PackedParts packing = new PackedParts(store);
        packer.accept(family.apply(node), packing);
        return packing.parts;
    }

    /** Returns a node's first output, before it is rounded to its type. */
    Tensor map(OnnxNode node) {
        return mapping.apply(family.apply(node));
    }

    /** Maps a node whose inputs have been checked, and returns its outputs by position. */
    Map<Integer, OnnxValue> apply(OnnxNode node) {
        Tensor first = map(node);
        node.results.computeIfAbsent(0, _ -> node.held(type(node), first));
        return node.results;
    }
}
