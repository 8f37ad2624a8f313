package dev.isomer.compiler.launch;

import dev.isomer.compiler.Source;
import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Bits;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Intervals.Interval;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.ParamNode;
import dev.isomer.compiler.lang.StageArray;
import dev.isomer.compiler.lang.StateArray;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Proves that a call stays inside its operands, whatever the schedule. It looks at the algorithm alone, and takes every
 * axis over its whole extent. An index that this cannot hold in range is clamped, and {@link IndexProof} then shows that the
 * clamp changes no result.
 */
public final class LaunchCheck {
    private record Use(StageArray stage, Node node) {}

    private final Definition definition;
    private final List<Array> arrays;
    private final int firstOutput;
    private final List<StageArray> scattered = new ArrayList<>();
    private final List<Use> loadsAndFolds = new ArrayList<>();
    private final Map<List<Integer>, InPlace> sharing = new ConcurrentHashMap<>();

    /** The last sizes for which every index was shown to be in range. That proof depends on nothing else. */
    private volatile Binding.@Nullable Sizes proven;

    public LaunchCheck(Definition definition) {
        this.definition = definition;
        this.arrays = definition.operands();
        this.firstOutput = definition.inputs().size();
        for (StageArray stage : definition.stages()) {
            if (stage.scatter() != null) {
                scattered.add(stage);
            }
            for (Node node : stage.nodes()) {
                if ((node.form() instanceof Form.Load load && !alwaysInside(load))
                        || node.form() instanceof Form.Result) {
                    loadsAndFolds.add(new Use(stage, node));
                }
            }
        }
    }

    /** Returns whether each index is an axis with the very extent of its dimension. Most loads are such, and need no proof at a call. */
    private static boolean alwaysInside(Form.Load load) {
        for (int d = 0; d < load.operands().size(); d++) {
            if (!(load.operands().get(d) instanceof AxisNode axis
                    && axis.extent().equals(load.array().shape().get(d).extent()))) {
                return false;
            }
        }
        return true;
    }

    private IsomerException invalid(String problem) {
        return new IsomerException(Reason.INVALID_INPUT, definition.name() + ": " + problem);
    }

    public Binding check(List<Operand> operands, Map<String, ? extends Number> scalars) {
        if (operands.size() != arrays.size()) {
            throw invalid("it takes the " + arrays.size() + " operands " + arrays + ", but got " + operands.size());
        }
        Binding binding =
                new Binding(definition, operands, infer(i -> operands.get(i).shape(), scalars));
        boolean known = binding.adopt(proven);
        for (AxisNode axis : known ? List.<AxisNode>of() : definition.axes()) {
            binding.extent(axis);
        }
        for (int i = 0; i < operands.size(); i++) {
            checkLayout(binding, i);
        }
        checkMemory(binding);
        if (!known) {
            binding.pass(checkIndices(binding));
            proven = binding.sizes();
        }
        return binding;
    }

    /** Returns the {@linkplain Binding#guarded guarded} indices. */
    private Set<Node> checkIndices(Binding binding) {
        Set<Node> guarded = new HashSet<>();
        for (Use use : loadsAndFolds) {
            Node node = use.node();
            if (node.form() instanceof Form.Result result) {
                for (Node bound : result.fold().entry().subList(0, 2)) {
                    if (evaluated(binding, bound)) {
                        binding.of(bound);
                    }
                }
            } else if (evaluated(binding, node)) {
                checkLoad(binding, use, guarded);
            }
        }
        return guarded;
    }

    /** Reads the dynamic extents from the first operand that has each, and takes the other scalars as given. */
    private long[] infer(IntFunction<long @Nullable []> shapes, Map<String, ? extends Number> scalars) {
        List<ParamNode> params = definition.params();
        long[] values = new long[params.size()];
        boolean[] read = new boolean[values.length];
        for (int i = arrays.size() - 1; i >= 0; i--) {
            long[] shape = shapes.apply(i);
            if (shape == null) {
                continue;
            }
            List<AxisNode> axes = arrays.get(i).shape();
            if (shape.length != axes.size()) {
                throw invalid(arrays.get(i) + " has the shape " + Arrays.toString(shape) + ", but must have "
                        + axes.size() + " dimensions, "
                        + axes.stream().map(AxisNode::name).toList());
            }
            for (int d = shape.length - 1; d >= 0; d--) {
                if (shape[d] < 0 || shape[d] > Integer.MAX_VALUE) {
                    throw new IsomerException(
                            Reason.TOO_LONG,
                            definition.name() + ": " + arrays.get(i) + " has the shape " + Arrays.toString(shape)
                                    + "; the limit for one dimension is 2147483647");
                }
                if (axes.get(d).extent() instanceof ParamNode param && param.inferred()) {
                    int position = Binding.position(definition, param);
                    values[position] = shape[d];
                    read[position] = true;
                }
            }
        }
        List<String> unused = new ArrayList<>(scalars.keySet());
        for (int i = 0; i < values.length; i++) {
            if (!params.get(i).inferred()) {
                values[i] = scalar(params.get(i), scalars);
                unused.remove(params.get(i).name());
            } else if (!read[i]) {
                throw invalid(
                        "no input gives the extent of " + params.get(i).name() + ": pass the output that has it too");
            }
        }
        if (!unused.isEmpty()) {
            throw invalid("it has no parameter named " + unused.getFirst());
        }
        return values;
    }

    /** See {@link dev.isomer.compiler.call.CompiledKernel#outputShapes}. */
    public Map<String, long[]> outputShapes(Map<String, long[]> shapes, Map<String, ? extends Number> scalars) {
        Set<String> unknown = new TreeSet<>(shapes.keySet());
        for (Array array : arrays) {
            if (!unknown.remove(array.name()) && !(array instanceof StageArray)) {
                throw invalid("no tensor was given for the input " + array + "; its operands are " + arrays);
            }
        }
        if (!unknown.isEmpty()) {
            throw invalid("it has no operand named " + unknown.iterator().next() + "; its operands are " + arrays);
        }
        Binding binding = new Binding(
                definition, List.of(), infer(i -> shapes.get(arrays.get(i).name()), scalars));
        Map<String, long[]> outputs = new HashMap<>();
        for (Array array : arrays.subList(firstOutput, arrays.size())) {
            long[] shape = new long[array.shape().size()];
            for (int d = 0; d < shape.length; d++) {
                shape[d] = binding.extent(array.shape().get(d));
            }
            outputs.put(array.name(), shape);
        }
        return outputs;
    }

    private long scalar(ParamNode param, Map<String, ? extends Number> scalars) {
        Number value = scalars.get(param.name());
        if (value == null) {
            throw invalid("no value was given for the parameter " + param.name());
        } else if (param.isFloat()) {
            return Bits.of(param.type(), param.type().isWide() ? value.doubleValue() : (double) value.floatValue());
        }
        long whole = Bits.ofInteger(param.type(), value.longValue());
        // As a double, the greatest long equals 2⁶³, which it does not hold.
        if (value.doubleValue() != (double) whole
                || (whole == Long.MAX_VALUE && (value instanceof Double || value instanceof Float))) {
            throw invalid("the parameter " + param.name() + " is a "
                    + param.type().bits() + "-bit integer, which " + value + " is not");
        }
        return whole;
    }

    private void checkLayout(Binding binding, int position) {
        Array array = arrays.get(position);
        Operand operand = binding.operands().get(position);
        long[] shape = operand.shape();
        if (operand.type() != array.type()) {
            throw invalid(array + " must hold " + array.type() + " elements, but holds " + operand.type());
        }
        long[] expected = new long[shape.length];
        for (int d = 0; d < shape.length; d++) {
            expected[d] = binding.extent(array.shape().get(d));
        }
        if (!Arrays.equals(shape, expected)) {
            throw invalid(array + " has the shape " + Arrays.toString(shape) + ", but must have "
                    + Arrays.toString(expected) + origin(binding, array, shape, expected));
        }
        long span = operand.span();
        if (span > 0 && !fits(array, shape, operand.strides())) {
            throw invalid(array + " has the strides " + Arrays.toString(operand.strides()) + ", but was declared "
                    + (array.strides().isEmpty() ? "dense" : "with " + array.strides()));
        }
        if (array instanceof StageArray && Operand.overlapsItself(shape, operand.strides())) {
            throw invalid("the strides " + Arrays.toString(operand.strides()) + " make elements of the output " + array
                    + " overlap");
        }
    }

    /** Checks all that depends on where the operands lie, given that their layouts are as declared. */
    public void checkMemory(Binding binding) {
        List<Operand> operands = binding.operands();
        for (int i = 0; i < operands.size(); i++) {
            Operand operand = operands.get(i);
            if (operand.span() > operand.segment().byteSize()) {
                throw invalid(arrays.get(i) + " of shape " + Arrays.toString(operand.shape()) + " needs "
                        + operand.span() + " bytes, but its memory has "
                        + operand.segment().byteSize());
            }
        }
        for (int i = firstOutput; i < operands.size(); i++) {
            checkOutput(binding, i);
        }
    }

    /** Names the operand that a mismatched dynamic extent was read from. */
    private String origin(Binding binding, Array array, long[] shape, long[] expected) {
        AxisNode axis = array.shape().get(Arrays.mismatch(shape, expected));
        for (int i = 0; axis.extent() instanceof ParamNode && i < arrays.size(); i++) {
            for (AxisNode other : arrays.get(i).shape()) {
                if (other.extent().equals(axis.extent()) && !arrays.get(i).equals(array)) {
                    return ", as " + arrays.get(i) + " has the shape "
                            + Arrays.toString(binding.operands().get(i).shape());
                }
            }
        }
        return "";
    }

    /** Returns whether memory of this shape and these strides is laid out as {@code array} was declared. */
    public static boolean fits(Array array, long[] shape, long[] strides) {
        long dense = 1;
        for (int d = shape.length - 1; d >= 0; d--) {
            long declared = array.strides().isEmpty() ? dense : array.strides().get(d);
            if (shape[d] > 1 && (strides[d] < 0 || (declared != Source.ANY_STRIDE && declared != strides[d]))) {
                return false;
            }
            dense *= shape[d];
        }
        return true;
    }

    private void checkOutput(Binding binding, int position) {
        List<Operand> operands = binding.operands();
        Operand output = operands.get(position);
        if (output.segment().isReadOnly()) {
            throw invalid("the output " + arrays.get(position) + " is read-only");
        }
        for (int i = 0; i < position; i++) {
            if (!output.overlaps(operands.get(i)) || (i >= firstOutput && output.interleaves(operands.get(i)))) {
                continue;
            } else if (!output.coincides(operands.get(i)) || inPlace(position, i) != InPlace.DIRECT) {
                throw invalid("the output " + arrays.get(position) + " overlaps " + arrays.get(i) + " in memory");
            }
            binding.inPlace = true;
        }
    }

    /** See {@link dev.isomer.compiler.call.CompiledKernel#inPlace}. */
    public InPlace inPlace(int output, int operand) {
        return definition.isOutput(arrays.get(operand))
                ? InPlace.REFUSED
                : sharing.computeIfAbsent(
                        List.of(output, operand),
                        _ -> InPlace.of(definition, (StageArray) arrays.get(output), arrays.get(operand)));
    }

    /** A node that uses an empty axis is never evaluated. Any other may be, even inside an empty fold. */
    static boolean evaluated(Binding binding, Node node) {
        for (Node variable : node.free()) {
            if (variable instanceof AxisNode axis && binding.extent(axis) == 0) {
                return false;
            }
        }
        return true;
    }

    private void checkLoad(Binding binding, Use use, Set<Node> guarded) {
        Form.Load load = (Form.Load) use.node().form();
        for (int d = 0; d < load.operands().size(); d++) {
            Node index = load.operands().get(d);
            Interval<Long> range = binding.of(index);
            long extent = binding.extent(load.array().shape().get(d));
            // The user does not see the dimension of a state's slots.
            int dimension = load.array() instanceof StateArray ? d - 1 : d;
            if (extent == 0) {
                throw invalid(load.array() + " is read, but its dimension " + dimension + " is empty");
            }
            boolean inside = range.low() != null && range.low() >= 0 && range.high() != null && range.high() < extent;
            if (inside || load.clampAll() || !index.knownAtLaunch()) {
                continue;
            }
            Optional<String> outside = new IndexProof(binding, use.stage(), use.node(), d).counterexample();
            if (outside.isPresent()) {
                throw invalid("the index " + index + " of " + load.array() + " is " + outside.get()
                        + ", but its dimension " + dimension + " has the extent " + extent
                        + "; clampedAt and atOr read past a border");
            } else if (index.structural()) {
                guarded.add(index);
            }
        }
    }

    /** Checks the slots of each scattered output. They are data, so this runs at every launch. */
    public void checkSlots(Binding binding) {
        for (int output = 0; output < scattered.size(); output++) {
            StageArray stage = scattered.get(output);
            StageArray.Scatter scatter = Objects.requireNonNull(stage.scatter());
            Operand operand = binding.operands().get(arrays.indexOf(scatter.slots()));
            long limit = binding.extent(scatter.pages()) * scatter.pageSize();
            boolean rising = true;
            for (int i = 0; i < operand.shape()[0]; i++) {
                if (slot(operand, i) < 0 || slot(operand, i) >= limit) {
                    throw invalid(scatter.slots() + " holds " + slot(operand, i) + ", but " + stage + " has " + limit
                            + " slots");
                }
                rising &= i == 0 || slot(operand, i - 1) < slot(operand, i);
            }
            Set<Integer> seen = rising ? Set.of() : new HashSet<>();
            for (int i = 0; !rising && i < operand.shape()[0]; i++) {
                if (!seen.add(slot(operand, i))) {
                    throw invalid(scatter.slots() + " holds " + slot(operand, i) + " twice");
                }
            }
        }
    }

    private static int slot(Operand slots, int i) {
        return slots.segment().getAtIndex(ValueLayout.JAVA_INT_UNALIGNED, i * slots.strides()[0]);
    }
}
