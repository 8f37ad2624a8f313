package dev.isomer.compiler.launch;

import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Intervals;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Op;
import dev.isomer.compiler.lang.ParamNode;
import dev.isomer.compiler.schedule.CodeVariant;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The operands and scalars of one call, and so the extent of every axis and the interval of every index. One thread uses it at a time. */
public final class Binding extends Intervals<Long> {
    private final Definition definition;
    private final List<Operand> operands;
    private final long[] params;

    /** Those that {@link #sizes} lacks. */
    private @Nullable IdentityHashMap<AxisNode, Long> extents;

    /** Whether the launch check found an output that is also an input. */
    public boolean inPlace;

    private boolean saturates;

    /** Shared by consecutive calls with the same scalars. */
    private @Nullable Sizes sizes;

    Binding(Definition definition, List<Operand> operands, long[] params) {
        this.definition = definition;
        this.operands = operands;
        this.params = params;
    }

    /**
     * Returns the binding of no operands, with dynamic extents and i32 parameters by name. Other parameters are 0. Its
     * extents may only stand for a call's, so an index that would overflow is cut to 32 bits, and the call is left to refuse it.
     */
    public static Binding of(Definition definition, Map<String, ? extends Number> values) {
        long[] params = new long[definition.params().size()];
        for (int i = 0; i < params.length; i++) {
            ParamNode param = definition.params().get(i);
            Number value = param.type() != ScalarType.I32 ? null : values.get(param.name());
            if (value == null && param.inferred()) {
                throw new IsomerException(
                        Reason.MISSING_EXTENT,
                        definition.name() + ": no extent was given for the axis " + param.name());
            } else if (value != null
                    && (value.doubleValue() != (double) value.intValue()
                            || (param.inferred() && value.intValue() < 0))) {
                throw new IsomerException(
                        value.doubleValue() > Integer.MAX_VALUE ? Reason.TOO_LONG : Reason.INVALID_INPUT,
                        definition.name() + ": " + param.name() + " cannot be " + value + "; the limit is 2147483647");
            }
            params[i] = value == null ? 0 : value.intValue();
        }
        Binding binding = new Binding(definition, List.of(), params);
        binding.saturates = true;
        return binding;
    }

    public Definition definition() {
        return definition;
    }

    /** Returns an operand for each of {@link Definition#operands}. */
    public List<Operand> operands() {
        return operands;
    }

    /** Returns the bits of a parameter. */
    public long param(ParamNode param) {
        return params[position(definition, param)];
    }

    /** {@code List.indexOf} is slower: its call of {@code equals} has too many receivers to be inlined. */
    static int position(Definition definition, ParamNode param) {
        List<ParamNode> all = definition.params();
        int position = 0;
        while (!all.get(position).equals(param)) {
            position++;
        }
        return position;
    }

    /** The scalars of a call that passed its check, and the extents that follow from them. Immutable, and holds no memory. */
    static final class Sizes {
        private final long[] params;
        private final IdentityHashMap<AxisNode, Long> extents;
        private final Set<Node> guarded;

        private Sizes(long[] params, IdentityHashMap<AxisNode, Long> extents, Set<Node> guarded) {
            this.guarded = guarded;
            this.params = params;
            this.extents = extents;
        }
    }

    /** Notes that the call has passed its check. */
    void pass(Set<Node> guarded) {
        sizes = new Sizes(params, extents == null ? new IdentityHashMap<>() : extents, Set.copyOf(guarded));
        extents = null;
    }

    /** Returns the binding of the same shapes and scalars in other memory. The call must have passed its check. */
    public Binding at(MemorySegment[] memory) {
        List<Operand> moved = new ArrayList<>(operands.size());
        for (int i = 0; i < operands.size(); i++) {
            moved.add(operands.get(i).at(memory[i]));
        }
        Binding binding = new Binding(definition, moved, params);
        binding.sizes = sizes();
        return binding;
    }

    /** Returns the same object for consecutive calls with the same scalars. The call must have passed its check. */
    Sizes sizes() {
        return Objects.requireNonNull(sizes);
    }

    /** Returns the indices that leave their arrays in this call, though only where the element is not used. */
    public Set<Node> guarded() {
        return sizes().guarded;
    }

    /** Returns the code that the call needs. It must have passed its check. */
    public CodeVariant variant(boolean byMemory) {
        List<Class<?>> segments = byMemory
                ? operands.stream()
                        .<Class<?>>map(each -> each.segment().getClass())
                        .toList()
                : List.of();
        return new CodeVariant(guarded(), inPlace, segments);
    }

    /** Takes over an earlier call's extents, and returns true, if that call had the same scalars. */
    boolean adopt(@Nullable Sizes earlier) {
        if (earlier == null || !Arrays.equals(params, earlier.params)) {
            return false;
        }
        sizes = earlier;
        return true;
    }

    public long extent(AxisNode axis) {
        // Most axes are a dynamic extent or a constant.
        if (axis.extent() instanceof ParamNode param && param.inferred()) {
            return param(param);
        } else if (axis.extent().form() instanceof Form.Constant constant) {
            return constant.bits();
        }
        Long extent = sizes == null ? null : sizes.extents.get(axis);
        extent = extent != null || extents == null ? extent : extents.get(axis);
        if (extent == null) {
            extent = Objects.requireNonNull(of(axis.extent()).high());
            IdentityHashMap<AxisNode, Long> known = extents == null ? new IdentityHashMap<>() : extents;
            known.put(axis, extent);
            extents = known;
        }
        return extent;
    }

    @Override
    protected Interval<Long> leaf(Node node) {
        if (node instanceof AxisNode axis) {
            return new Interval<>(0L, extent(axis) - 1);
        }
        return Interval.at(node instanceof ParamNode param ? param(param) : ((Form.Constant) node.form()).bits());
    }

    @Override
    protected Long number(long value) {
        return value;
    }

    @Override
    protected Long apply(Op op, Long a, Long b) {
        long exact = op.onIndices(a, b);
        return saturates ? Math.clamp(exact, Integer.MIN_VALUE, Integer.MAX_VALUE) : exact;
    }

    @Override
    protected boolean atLeast(Long value, long bound) {
        return value >= bound;
    }

    @Override
    protected void computed(Node node, Interval<Long> interval) {
        if (Objects.requireNonNull(interval.low()) < Integer.MIN_VALUE
                || Objects.requireNonNull(interval.high()) > Integer.MAX_VALUE) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    definition.name() + ": the index " + node + " runs from " + interval.low() + " to "
                            + interval.high() + ", which overflows 32 bits");
        }
    }
}
