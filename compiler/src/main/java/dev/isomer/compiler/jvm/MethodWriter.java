package dev.isomer.compiler.jvm;

import static java.lang.constant.ConstantDescs.CD_Class;
import static java.lang.constant.ConstantDescs.CD_long;
import static java.lang.constant.ConstantDescs.CD_void;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Buffer;
import dev.isomer.compiler.ir.Compound;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Routine;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Uses;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.ir.Var;
import dev.isomer.compiler.lang.Op;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.Label;
import java.lang.classfile.TypeKind;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Writes the statements of one method. Each value, variable and slice has a local of its own.
 *
 * <p>Every method starts with two arrays, through which values pass to a block and back, since a vector as an argument would
 * be allocated. A block's method then takes its segments, its buffers' offsets and its variables.
 */
final class MethodWriter {
    /** The length of the two arrays. */
    static final int ARRAY = 384;

    /** How much of them is for passing values. The rest is for {@link ByteProducts}. */
    static final int PASSED = 256;

    /** Takes the arrays, the memory, the arguments and the block's number. The memory is the operands, the launch's scratch and the worker's. */
    private static final MethodTypeDesc PHASE = MethodTypeDesc.of(
            CD_void,
            VectorBytecode.array(ScalarType.I32),
            VectorBytecode.array(ScalarType.F32),
            Scalars.SEGMENT.arrayType(),
            CD_long.arrayType(),
            CD_long);

    /** The one class that implements segments. Generated code cannot name it, and so reads this field. */
    static final Class<?> SEGMENT_CLASS = MemorySegment.class.getPermittedSubclasses()[0];

    static final int INTS = 0;
    static final int FLOATS = 1;
    private static final int MEMORY = 2;
    private static final int ARGUMENTS = 3;
    private static final int BLOCK = 4;

    /** The JVM's limit on a method handle's parameters, where a long counts twice. */
    private static final int MOST_SLOTS = 254;

    private static final MethodTypeDesc TWO_LONGS = MethodTypeDesc.of(CD_long, CD_long, CD_long);

    /** The locals that hold a buffer's segment, and its offset in bytes. */
    private record Window(int segment, int offset) {}

    /** What all the methods of a phase share. */
    private record Phase(int lanes, Map<Value, Integer> mentions, Map<Value, Long> constants) {}

    private final CodeBuilder code;
    private final List<Piece> callees;
    private final Phase phase;
    private final Scalars scalars;
    private final VectorBytecode vectors;
    private final Values values;
    private final ByteProducts products;
    private final Passing passing;
    private final Map<Var, Integer> locals = new HashMap<>();
    private final Map<Buffer, Window> windows = new HashMap<>();

    private MethodWriter(CodeBuilder code, List<Piece> callees, Phase phase) {
        this.code = code;
        this.callees = callees;
        this.phase = phase;
        this.scalars = new Scalars(code);
        this.vectors = new VectorBytecode(code, phase.lanes());
        this.values = new Values(code, vectors, phase.constants());
        this.passing = new Passing(code, vectors, values);
        this.products = new ByteProducts(code, vectors, values);
    }

    static Piece phase(Routine.Phase phase, int lanes) {
        List<Stmt> body = Outlining.of(phase.body());
        Phase shared = new Phase(lanes, Method.mentions(body), new HashMap<>());
        Method method = Method.of(body, _ -> false, shared.mentions());
        return Piece.of(
                PHASE, (code, callees) -> new MethodWriter(code, callees, shared).writePhase(method, phase.block()));
    }

    private void writePhase(Method method, Var block) {
        locals.put(block, BLOCK);
        for (Var variable : method.variables()) {
            if (variable.kind() == Var.Kind.ARGUMENT) {
                argument(variable.slot());
                pop(variable);
            }
        }
        Map<Integer, Integer> segments = new HashMap<>();
        for (Buffer buffer : method.buffers()) {
            boolean operand = buffer.scope() == Buffer.Scope.OPERAND;
            int place = operand ? buffer.slot() : buffer.scope() == Buffer.Scope.LAUNCH ? -2 : -1;
            int segment = segments.computeIfAbsent(place, this::segment);
            if (operand) {
                code.lconst_0();
            } else {
                argument(buffer.slot());
            }
            open(buffer, segment);
        }
        write(method.body());
        code.return_();
    }

    /** Loads a segment into a new local. A negative place counts from the end. */
    private int segment(int place) {
        code.aload(MEMORY).loadConstant(place);
        if (place < 0) {
            code.aload(MEMORY).arraylength().iadd();
        }
        int local = code.allocateLocal(TypeKind.REFERENCE);
        code.aaload().astore(local);
        reveal(local);
        return local;
    }

    /**
     * Tells HotSpot the class of the segment in a local. It would otherwise go by a profile of the Vector API's own methods, which may be
     * empty, and then ask the segment for its size with a real call at every load.
     */
    private void reveal(int segment) {
        if (phase.lanes() > 1) {
            code.getstatic(ClassDesc.of(MethodWriter.class.getName()), "SEGMENT_CLASS", CD_Class);
            code.aload(segment);
            vectors.cast(Scalars.SEGMENT);
            code.astore(segment);
        }
    }

    /** @param segments for each buffer, which of the segments is its own */
    private void writeBlock(Method method, List<Integer> segments) {
        int parameter = 2 + (int) segments.stream().distinct().count();
        segments.stream().distinct().forEach(segment -> reveal(code.parameterSlot(2 + segment)));
        for (int i = 0; i < segments.size(); i++) {
            windows.put(
                    method.buffers().get(i),
                    new Window(code.parameterSlot(2 + segments.get(i)), code.parameterSlot(parameter++)));
        }
        for (Var variable : method.variables()) {
            locals.put(variable, code.parameterSlot(parameter++));
        }
        passing.receive(method.values());
        write(method.body());
        passing.send(method.results());
        code.return_();
    }

    private void write(List<Stmt> body) {
        products.plan(body, phase.mentions());
        values.scoped(() -> body.forEach(this::write));
    }

    private void write(Stmt stmt) {
        switch (stmt) {
            case Stmt.Constant s -> phase.constants().put(s.result(), s.bits());
            case Stmt.LaneNumbers s -> {
                vectors.series(0, 1);
                pop(s.result());
            }
            case Stmt.FromIndex s -> {
                push(s.index());
                code.conversion(TypeKind.LONG, Scalars.kind(s.result().type()));
                pop(s.result());
            }
            case Stmt.Apply s -> apply(s);
            case Stmt.Special s -> special(s);
            case Stmt.Select s -> select(s);
            case Stmt.Assign s -> {
                push(s.source(), s.target().vector());
                pop(s.target());
            }
            case Stmt.Load s
            when products.prepares(s.result()) -> products.prepare(s.result(), () -> push(s.from(), () -> {}));
            case Stmt.Load s -> {
                load(s.from());
                pop(s.result());
            }
            case Stmt.Store s -> store(s);
            case Stmt.Let s -> {
                push(s.index());
                pop(s.result());
            }
            case Stmt.ToIndex s -> {
                push(s.source(), false);
                code.i2l();
                pop(s.result());
            }
            case Stmt.LoadIndex s -> {
                loadScalar(s.from());
                code.i2l();
                pop(s.result());
            }
            case Stmt.Slice s -> slice(s);
            case Stmt.Loop s -> loop(s);
            case Stmt.If s -> branch(s);
            case Stmt.Block s -> call(Method.of(s.body(), values::hasLocal, phase.mentions()));
            case Stmt.Transpose _, Stmt.Gather _, Stmt.Prefetch _, Stmt.Barrier _ -> throw new AssertionError(stmt);
        }
    }

    private int local(Var variable) {
        return Objects.requireNonNull(locals.get(variable));
    }

    private Window window(Buffer buffer) {
        return Objects.requireNonNull(windows.get(buffer));
    }

    private void pop(Value value) {
        values.pop(value);
    }

    private void pop(Var variable) {
        code.lstore(locals.computeIfAbsent(variable, _ -> code.allocateLocal(TypeKind.LONG)));
    }

    private void push(Value value, boolean asVector) {
        values.push(value, asVector);
    }

    private void push(Index index) {
        // The order of an index's own terms depends on the variables' numbers, which differ between equal pieces.
        List<Integer> terms = IntStream.range(0, index.terms())
                .boxed()
                .sorted(Comparator.comparingInt(i -> index.atom(i) instanceof Var variable ? local(variable) : -1))
                .toList();
        for (int i : terms) {
            switch (index.atom(i)) {
                case Compound compound -> push(compound);
                case Var variable -> code.lload(local(variable));
            }
            if (index.factor(i) != 1) {
                code.loadConstant(index.factor(i)).lmul();
            }
            if (i != terms.getFirst()) {
                code.ladd();
            }
        }
        if (index.isConstant()) {
            code.loadConstant(index.constant());
        } else if (index.constant() != 0) {
            code.loadConstant(index.constant()).ladd();
        }
    }

    private void argument(int slot) {
        code.aload(ARGUMENTS).loadConstant(slot).laload();
    }

    private void push(Compound compound) {
        push(compound.left());
        if (compound.kind() != Compound.Kind.WRAP) {
            push(compound.right());
        }
        switch (compound.kind()) {
            case PRODUCT -> code.lmul();
            case MIN -> code.invokestatic(Scalars.MATH, "min", TWO_LONGS);
            case MAX -> code.invokestatic(Scalars.MATH, "max", TWO_LONGS);
            case WRAP -> code.l2i().i2l();
            case DIV, MOD -> divide(compound.right(), compound.kind() == Compound.Kind.DIV ? "floorDiv" : "floorMod");
        }
    }

    private void divide(Index divisor, String name) {
        if (divisor.low() > 0) {
            code.invokestatic(Scalars.MATH, name, TWO_LONGS);
            return;
        }
        code.dup2().lconst_0().lcmp();
        code.ifThenElse(
                nonZero -> nonZero.invokestatic(Scalars.MATH, name, TWO_LONGS),
                zero -> zero.pop2().pop2().lconst_0());
    }

    private void slice(Stmt.Slice slice) {
        Window outer = window(slice.parent());
        push(slice.offset().times(slice.parent().elementBytes()));
        code.lload(outer.offset()).ladd();
        open(slice.result(), outer.segment());
    }

    /** Takes the buffer's offset. */
    private void open(Buffer buffer, int segment) {
        Window window = new Window(segment, code.allocateLocal(TypeKind.LONG));
        code.lstore(window.offset());
        windows.put(buffer, window);
    }

    /** Pushes the segment, whatever {@code between} pushes, and the offset in bytes. */
    private void push(Access access, Runnable between) {
        Window window = window(access.buffer());
        code.aload(window.segment());
        between.run();
        push(access.index().times(access.type().bytes()));
        code.lload(window.offset()).ladd();
    }

    private void load(Access from) {
        if (from.lanes() == null) {
            loadScalar(from);
        } else if (vectors.fitsWord(from.type())) {
            vectors.spread(from.type(), () -> {
                push(from, () -> scalars.layout(ElementType.I32));
                scalars.get(ElementType.I32);
            });
        } else {
            vectors.load(from.type(), () -> push(from, () -> {}));
        }
    }

    private void loadScalar(Access from) {
        push(from, () -> scalars.layout(from.type()));
        scalars.get(from.type());
    }

    private void store(Stmt.Store store) {
        Access to = store.to();
        if (to.lanes() != null) {
            push(store.source(), true);
            vectors.store(to.type(), () -> push(to, () -> {}));
        } else {
            push(to, () -> scalars.layout(to.type()));
            push(store.source(), false);
            scalars.set(to.type());
        }
    }

    private void apply(Stmt.Apply apply) {
        ScalarType type = apply.operands().getFirst().type();
        boolean vector = apply.result().vector();
        Op op = apply.op();
        if (vector
                && (op == Op.SHL || op == Op.SHR || op == Op.USHR)
                && !apply.operands().getLast().vector()) {
            push(apply.operands().getFirst(), true);
            vectors.shift(op, type, () -> push(apply.operands().getLast(), false));
        } else if (vector) {
            apply.operands().forEach(operand -> push(operand, true));
            vectors.apply(op, type);
        } else {
            apply.operands().forEach(operand -> push(operand, false));
            scalars.apply(op, type);
        }
        pop(apply.result());
    }

    private void special(Stmt.Special special) {
        Value result = special.result();
        List<Value> in = special.operands();
        switch (special.kind()) {
            case COUNT_BITS -> apply(new Stmt.Apply(result, Op.POPCOUNT, in));
            case SHUFFLE_BYTES -> {
                push(in.getFirst(), true);
                vectors.shuffleBytes(() -> push(in.get(1), false), () -> push(in.getLast(), false));
                pop(result);
            }
            case UPPER_HALF -> {
                push(in.getFirst(), true);
                vectors.upperHalf(result.type());
                pop(result);
            }
            case JOIN_HALVES -> {
                push(in.getLast(), true);
                push(in.getFirst(), true);
                vectors.joinHalves(result.type());
                pop(result);
            }
            default -> onShorts(special);
        }
    }

    private void onShorts(Stmt.Special special) {
        Value left = special.operands().getFirst();
        Value right = special.operands().getLast();
        switch (special.kind()) {
            case MULTIPLY_BYTES -> products.multiply(left, right);
            case ADD_SHORTS -> {
                values.push(left, Values.Form.HALVES);
                values.push(right, Values.Form.HALVES);
                vectors.applyToHalves(Op.ADD);
            }
            default -> throw new AssertionError(special);
        }
        if (special.result().vector()) {
            values.pop(special.result(), Values.Form.HALVES);
        } else {
            vectors.fromHalves();
            vectors.firstLane();
            pop(special.result());
        }
    }

    private void select(Stmt.Select select) {
        if (select.result().vector()) {
            push(select.otherwise(), true);
            push(select.then(), true);
            push(select.left(), true);
            push(select.right(), true);
            vectors.blend(select.test(), select.left().type(), select.result().type());
        } else {
            push(select.left(), false);
            push(select.right(), false);
            code.ifThenElse(
                    scalars.compare(select.test(), select.left().type()),
                    _ -> push(select.then(), false),
                    _ -> push(select.otherwise(), false));
        }
        pop(select.result());
    }

    private void loop(Stmt.Loop loop) {
        Label done = code.newLabel();
        push(loop.from());
        code.dup2();
        pop(loop.counter());
        push(loop.to());
        code.lcmp().ifge(done);
        write(loop.setup());
        Label head = code.newBoundLabel();
        Method.all(loop.body()).flatMap(MethodWriter::receivers).distinct().forEach(values::reveal);
        write(loop.body());
        code.lload(local(loop.counter()));
        // The step is 1, but HotSpot must not know. It would trade the bounds checks of a counted loop for tests and
        // copies of the loop that cost more than they save, and take longer to compile.
        hiddenConstant(code, 1);
        code.i2l().ladd().dup2();
        pop(loop.counter());
        push(loop.to());
        code.lcmp().iflt(head).labelBinding(done);
    }

    /** Returns the values that a statement may call a method on. A product's tile has no room for casts, and its sums need none. */
    private static Stream<Value> receivers(Stmt stmt) {
        return switch (stmt) {
            case Stmt.Assign _ -> Stream.of();
            case Stmt.Apply s when s.op() == Op.FMA -> Stream.of(s.operands().getFirst());
            default -> Uses.values(stmt).stream();
        };
    }

    /** Pushes an int whose value HotSpot cannot tell. */
    static void hiddenConstant(CodeBuilder code, int value) {
        code.aload(INTS).arraylength().loadConstant(ARRAY - value).isub();
    }

    private void branch(Stmt.If branch) {
        Label otherwise = code.newLabel();
        Label done = code.newLabel();
        push(branch.left());
        push(branch.right());
        code.lcmp().ifgt(otherwise);
        write(branch.then());
        code.goto_(done).labelBinding(otherwise);
        write(branch.otherwise());
        code.labelBinding(done);
    }

    private void call(Method block) {
        List<Integer> owners =
                block.buffers().stream().map(buffer -> window(buffer).segment()).toList();
        List<Integer> segments = owners.stream().distinct().toList();
        int longs = owners.size() + block.variables().size();
        int passed = Math.max(
                Passing.length(block.values(), vectors.lanes()), Passing.length(block.results(), vectors.lanes()));
        if (2 + segments.size() + 2 * longs > MOST_SLOTS || passed > PASSED) {
            write(block.body());
            return;
        }
        List<ClassDesc> types =
                new ArrayList<>(List.of(VectorBytecode.array(ScalarType.I32), VectorBytecode.array(ScalarType.F32)));
        types.addAll(Collections.nCopies(segments.size(), Scalars.SEGMENT));
        types.addAll(Collections.nCopies(longs, CD_long));
        Piece piece = Piece.of(
                MethodTypeDesc.of(CD_void, types),
                (inner, itsCallees) -> new MethodWriter(inner, itsCallees, phase)
                        .writeBlock(
                                block, owners.stream().map(segments::indexOf).toList()));
        passing.send(block.values());
        piece.call(code, callees, () -> {
            code.aload(INTS).aload(FLOATS);
            segments.forEach(code::aload);
            block.buffers().forEach(buffer -> code.lload(window(buffer).offset()));
            block.variables().forEach(variable -> code.lload(local(variable)));
        });
        passing.receive(block.results());
    }
}
