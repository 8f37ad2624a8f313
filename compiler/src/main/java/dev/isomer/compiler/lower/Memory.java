package dev.isomer.compiler.lower;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.Source;
import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Bounds;
import dev.isomer.compiler.ir.Buffer;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Machine;
import dev.isomer.compiler.ir.Routine;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Var;
import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Op;
import dev.isomer.compiler.lang.ParamNode;
import dev.isomer.compiler.schedule.Nest;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Lays out a routine's arguments and scratch, and knows where each array lies. */
final class Memory {
    /** No machine addresses more, and products with it stay far from overflow. */
    private static final long MAX_ELEMENTS = 1L << 46;

    /** A region with a constant bound up to this gets constant strides, though a call may use less of it. */
    private static final long MAX_FIXED_LENGTH = 1 << 12;

    private static final int LINE = 16;
    private static final int LINE_BYTES = 64;

    private final Definition definition;
    private final Names names;
    private final Machine machine;
    private final Map<Node, Index> invariants = new HashMap<>();
    private final Map<Array, Storage> storages = new HashMap<>();
    private final Map<List<Object>, Storage> tables = new HashMap<>();
    private final Map<Buffer, Array> arrays = new HashMap<>();
    private final Map<Buffer, Index> scratchSizes = new HashMap<>();

    /** The stages whose scratch is free, the latest first. */
    private final List<Array> finished = new ArrayList<>();

    private final List<Routine.Stride> strides = new ArrayList<>();
    private final List<Routine.Derived> derived = new ArrayList<>();
    private final Buffer staging;
    /** The staging buffer again, with elements of 64 bits. */
    private @Nullable Buffer wideStaging;

    private int slots;
    private int stagedLines;
    private Index launchBytes = Index.ZERO;
    private Index workerBytes = Index.ZERO;
    private Index blockBytes = Index.ZERO;
    private long sharedBytes;
    private final List<String> unshared = new ArrayList<>();

    /** The stages of this phase that lie on the chip, each with its size. One may be lowered more than once. */
    private final Map<List<Object>, Buffer> onChip = new HashMap<>();

    Memory(Definition definition, Names names, Machine machine) {
        this.machine = machine;
        this.definition = definition;
        this.names = names;
        slots = definition.operands().size();
        for (ParamNode param : definition.params()) {
            long low = param.inferred() ? 0 : Integer.MIN_VALUE;
            invariants.put(
                    param,
                    Index.of(
                            param.type().isWide()
                                    ? argument(param.name(), -Index.FAR, Index.FAR)
                                    : argument(param.name(), low, Integer.MAX_VALUE)));
        }
        staging = names.buffer("staging", Buffer.Scope.WORKER, slots++, Integer.BYTES);
        for (int i = 0; i < definition.operands().size(); i++) {
            addOperand(definition.operands().get(i), i);
        }
    }

    private Var argument(String name, long low, long high) {
        return new Var(names.next(), name, Var.Kind.ARGUMENT, slots++, low, high);
    }

    private Var derive(String name, Index value) {
        Var variable = argument(name, 0, MAX_ELEMENTS);
        derived.add(new Routine.Derived(variable.slot(), value));
        return variable;
    }

    /** Returns {@code value} as a constant or one argument, so that the code does not compute it again. */
    private Index settled(String name, Index value) {
        return value.isConstant() ? value : Index.of(derive(name, value));
    }

    private void addOperand(Array array, int position) {
        int rank = array.shape().size();
        List<Index> steps = new ArrayList<>();
        for (int d = rank - 1; d >= 0; d--) {
            if (array.strides().isEmpty()) {
                steps.addFirst(
                        d == rank - 1
                                ? Index.ONE
                                : settled(
                                        "stride",
                                        steps.getFirst()
                                                .times(extent(array.shape().get(d + 1)))));
            } else if (array.strides().get(d) == Source.ANY_STRIDE) {
                Var stride = argument("stride", 0, MAX_ELEMENTS);
                strides.add(new Routine.Stride(stride.slot(), position, d));
                steps.addFirst(Index.of(stride));
            } else {
                steps.addFirst(Index.of(array.strides().get(d)));
            }
        }
        Buffer buffer = names.buffer(
                array.name(), Buffer.Scope.OPERAND, position, array.type().bytes());
        storages.put(
                array, new Storage(buffer, array.type(), Collections.nCopies(rank, Index.ZERO), rows(rank), steps));
        arrays.put(buffer, array);
    }

    private static List<Nest.Piece> rows(int rank) {
        List<Nest.Piece> pieces = new ArrayList<>();
        for (int d = 0; d < rank; d++) {
            pieces.add(new Nest.Piece(d, 1, 0));
        }
        return pieces;
    }

    /** Returns a parameter, or index arithmetic on parameters and constants alone. */
    Index invariant(Node node) {
        Index known = invariants.get(node);
        if (known == null) {
            known = node.form() instanceof Form.Apply(Op op, List<Node> operands)
                    ? Expressions.combine(op, invariant(operands.get(0)), invariant(operands.get(1)), true)
                    : Index.of(((Form.Constant) node.form()).bits());
            invariants.put(node, known);
        }
        return known;
    }

    /** Gives its value to a parameter that lowering has made. */
    void define(ParamNode param, Index value) {
        invariants.put(param, value);
    }

    Index extent(AxisNode axis) {
        return invariant(axis.extent());
    }

    List<Box> whole(List<AxisNode> axes) {
        List<Box> boxes = new ArrayList<>();
        for (AxisNode axis : axes) {
            boxes.add(new Box(Index.ZERO, extent(axis)));
        }
        return boxes;
    }

    Storage of(Array array) {
        return Objects.requireNonNull(storages.get(array));
    }

    /** Returns the number of elements from the first of an operand or of scratch to its last, gaps included. */
    Index size(Buffer buffer) {
        Array operand = arrays.get(buffer);
        if (operand == null) {
            return Objects.requireNonNull(scratchSizes.get(buffer));
        }
        List<Index> last =
                operand.shape().stream().map(axis -> extent(axis).plus(-1)).toList();
        return of(operand).at(last, null).index().plus(1);
    }

    @Nullable
    Buffer bufferNamed(String name) {
        for (Map.Entry<Array, Storage> entry : storages.entrySet()) {
            if (entry.getKey().name().equals(name)) {
                return entry.getValue().buffer();
            }
        }
        return null;
    }

    /** Gives a stage that is computed at a loop the scratch for one region of it, which a block's threads may fill {@code together}. */
    void place(Nest nest, List<Box> region, boolean together) {
        Buffer.Scope scope = together ? Buffer.Scope.BLOCK : Buffer.Scope.WORKER;
        storages.put(
                nest.stage(),
                scratch(nest.stage(), nest.stage().axes(), nest.stage().type(), nest.layout(), region, scope));
    }

    /** Gives an array the scratch for all of it, unless it has its memory already. */
    void placeWhole(Array array, List<Nest.Piece> layout) {
        if (storages.containsKey(array)) {
            return;
        }
        Array twin = finished.stream()
                .filter(old -> layout.isEmpty()
                        && old.type() == array.type()
                        && whole(old.shape()).equals(whole(array.shape())))
                .findFirst()
                .orElse(null);
        if (twin == null) {
            storages.put(
                    array,
                    scratch(array, array.shape(), array.type(), layout, whole(array.shape()), Buffer.Scope.LAUNCH));
            return;
        }
        finished.remove(twin);
        Storage old = of(twin);
        Buffer buffer = names.buffer(
                array.name(),
                Buffer.Scope.LAUNCH,
                old.buffer().slot(),
                array.type().bytes());
        scratchSizes.put(buffer, size(old.buffer()));
        storages.put(array, new Storage(buffer, old.type(), old.origin(), old.layout(), old.strides()));
    }

    /** Lets later phases have the scratch of a stage that was computed whole and is read no more. The caches still hold it. */
    void release(Array array) {
        Storage storage = storages.get(array);
        if (storage != null
                && storage.buffer().scope() == Buffer.Scope.LAUNCH
                && storage.layout().equals(rows(array.shape().size()))) {
            finished.addFirst(array);
        }
    }

    /** Returns a worker's scratch for one value at each point of a region of a stage. */
    Storage accumulators(Nest nest, ScalarType type, List<Box> region) {
        return scratch(nest.stage(), nest.stage().axes(), type.elementType(), List.of(), region, Buffer.Scope.WORKER);
    }

    /** Returns a worker's dense scratch for a stage's tiles, which use it one after another. The call settles its lengths. */
    Storage table(Nest nest, String name, ScalarType type, List<Index> lengths) {
        return tables.computeIfAbsent(List.of(nest.stage(), name, lengths), _ -> {
            List<Index> steps = new ArrayList<>();
            Index size = Index.ONE;
            for (Index length : lengths.reversed()) {
                steps.addFirst(size);
                size = settled("stride", size.times(length));
            }
            return new Storage(
                    reserve(name, false, Buffer.Scope.WORKER, type.elementType(), size),
                    type.elementType(),
                    Collections.nCopies(lengths.size(), Index.ZERO),
                    rows(lengths.size()),
                    steps);
        });
    }

    /** Returns the length to set aside for a box of an axis, wherever in a call it lies. */
    Index room(Box box, AxisNode axis) {
        long bound = Math.max(0, Bounds.high(box.length()));
        return bound <= MAX_FIXED_LENGTH ? Index.of(bound) : extent(axis);
    }

    private Storage scratch(
            Array array,
            List<AxisNode> axes,
            ElementType type,
            List<Nest.Piece> packed,
            List<Box> region,
            Buffer.Scope scope) {
        List<Nest.Piece> layout = packed.isEmpty() ? rows(region.size()) : packed;
        List<Index> steps = new ArrayList<>();
        Index size = Index.ONE;
        for (Nest.Piece piece : layout.reversed()) {
            Index length = piece.span() > 0
                    ? Index.of(piece.span())
                    : room(region.get(piece.dimension()), axes.get(piece.dimension()));
            length = length.ceilDiv(piece.step());
            steps.addFirst(size);
            size = settled(
                    "stride",
                    size.times(
                            steps.size() == 1 && layout.size() > 1
                                    ? (scope == Buffer.Scope.BLOCK ? banked(length) : padded(length))
                                    : length));
        }
        Buffer buffer = reserve(array.name(), !packed.isEmpty(), scope, type, size);
        List<Index> origin = new ArrayList<>();
        for (Box box : region) {
            origin.add(box.start());
        }
        return new Storage(buffer, type, origin, layout, steps);
    }

    /** What a block shares goes on the chip if its size is a constant that fits. */
    private Buffer reserve(String name, boolean packed, Buffer.Scope scope, ElementType type, Index elements) {
        Index bytes = elements.times(type.bytes()).ceilDiv(LINE_BYTES).times(LINE_BYTES);
        List<Object> key = List.of(name, bytes);
        if (scope == Buffer.Scope.BLOCK
                && !onChip.containsKey(key)
                && bytes.isConstant()
                && bytes.constant() <= machine.sharedBytes() - sharedBytes) {
            onChip.put(key, names.buffer(name, Buffer.Scope.SHARED, (int) sharedBytes, type.bytes()));
            sharedBytes += bytes.constant();
        }
        Buffer shared = onChip.get(key);
        if (scope == Buffer.Scope.BLOCK && shared != null) {
            return shared;
        } else if (scope == Buffer.Scope.BLOCK && packed && !unshared.contains(name)) {
            unshared.add(name);
        }
        Index end = Index.of(derive(
                        "offset",
                        scope == Buffer.Scope.LAUNCH
                                ? launchBytes
                                : scope == Buffer.Scope.BLOCK ? blockBytes : workerBytes))
                .plus(bytes);
        switch (scope) {
            case LAUNCH -> launchBytes = end;
            case BLOCK -> blockBytes = end;
            default -> workerBytes = end;
        }
        Buffer buffer = names.buffer(name, scope, slots - 1, type.bytes());
        scratchSizes.put(buffer, elements);
        return buffer;
    }

    /** Ends a phase. The next one has the chip's memory to itself. */
    Routine.Phase phase(Nest nest, Var block, Index blocks, List<Index> threads, List<Stmt> body) {
        Routine.Phase phase = new Routine.Phase(
                nest.stage().name(), block, blocks, threads, sharedBytes, List.copyOf(unshared), body);
        sharedBytes = 0;
        unshared.clear();
        onChip.clear();
        return phase;
    }

    /** Shared memory has 32 banks of words. Rows that start in different ones can be written down a column at once. */
    private static Index banked(Index length) {
        return length.isConstant() && length.constant() % 32 == 0 ? length.plus(4) : length;
    }

    /** Pads a long row to an odd number of cache lines, so that a tile's rows fall into different cache sets. */
    private static Index padded(Index length) {
        if (length.high() <= 8 * LINE) {
            return length.high() < LINE ? length : length.ceilDiv(LINE).times(LINE);
        }
        return length.plus(LINE - 1).div(2 * LINE).times(2 * LINE).plus(LINE);
    }

    /** Returns the first element of a new place for one vector in the worker's staging buffer. */
    int newStagedVector(ScalarType type) {
        int bytes = type.elementType().bytes();
        int first = LINE_BYTES * stagedLines / bytes;
        stagedLines += LINE * bytes / LINE_BYTES;
        return first;
    }

    boolean isStaging(Buffer buffer) {
        return buffer.equals(staging) || buffer.equals(wideStaging);
    }

    Access staged(ScalarType type, Index element, @Nullable Index lanes) {
        if (!type.isWide()) {
            return new Access(staging, type.elementType(), element, lanes);
        }
        if (wideStaging == null) {
            wideStaging = names.buffer(staging.name(), staging.scope(), staging.slot(), Long.BYTES);
        }
        return new Access(wideStaging, type.elementType(), element, lanes);
    }

    Routine routine(List<Routine.Phase> phases) {
        derived.add(new Routine.Derived(staging.slot(), workerBytes));
        Index total = workerBytes.plus((long) LINE_BYTES * stagedLines);
        return new Routine(definition.name(), slots, strides, derived, launchBytes, total, blockBytes, phases);
    }
}
