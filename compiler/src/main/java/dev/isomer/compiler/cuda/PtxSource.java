package dev.isomer.compiler.cuda;

import dev.isomer.compiler.cuda.PtxBody.Width;
import dev.isomer.compiler.gpu.Signature;
import dev.isomer.compiler.ir.Bounds;
import dev.isomer.compiler.ir.Buffer;
import dev.isomer.compiler.ir.Routine;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Value;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Writes a routine as PTX, a kernel for each phase. Every name in it is generated, so no text of a user's is. */
public final class PtxSource {
    /** The compute capability that brought {@code dp4a}, in tenths. A driver compiles for its own device from there on. */
    static final int CAPABILITY = 61;

    private static final int MAX_THREADS = 1024;

    /** A kernel's parameters can take 4 KiB. */
    private static final int MAX_PARAMETERS = 512;

    private final PtxBody body = new PtxBody();
    private final PtxArithmetic arithmetic = new PtxArithmetic(body);
    private final List<String> parameters = new ArrayList<>();
    private final Map<Integer, String> arguments = new HashMap<>();
    private final Map<Value, String> values = new HashMap<>();
    private final PtxIndices indices = new PtxIndices(body, arguments);
    private final PtxMemory memory;
    private final int operands;

    private PtxSource(Routine.Phase phase, int operands) {
        this.operands = operands;
        memory = new PtxMemory(body, indices, phase, this::start);
    }

    /** Returns the module for a routine with so many operands. */
    public static String of(Routine routine, int operands) {
        StringBuilder text = new StringBuilder(".version 6.0\n.target sm_" + CAPABILITY + "\n.address_size 64\n");
        for (int i = 0; i < routine.phases().size(); i++) {
            Routine.Phase phase = routine.phases().get(i);
            text.append(new PtxSource(phase, operands).kernel(routine.name(), Signature.entry(i), phase));
        }
        return text.toString();
    }

    private String kernel(String routine, String entry, Routine.Phase phase) {
        for (int i = 0; i < operands + 1 + Signature.Extra.values().length; i++) {
            parameter();
        }
        Signature.of(phase, operands).slots().forEach(slot -> arguments.put(slot, parameter()));
        if (parameters.size() > MAX_PARAMETERS) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    routine + " needs " + parameters.size()
                            + " addresses, sizes and strides in one kernel, and CUDA allows " + MAX_PARAMETERS
                            + ". Divide it into algorithms with fewer operands.");
        }
        String first = body.compute(Width.WORD, "cvt.u32.u64", extra(Signature.Extra.FIRST_BLOCK));
        indices.define(phase.block(), body.compute(Width.WORD, "add.s32", first, special("%ctaid.x")), Width.WORD);
        statements(Sinking.of(phase.body()));
        body.emit("ret");
        return IntStream.range(0, parameters.size())
                        .mapToObj(i -> "\n  .param .u64 a" + i)
                        .collect(Collectors.joining(",", "\n.visible .entry " + entry + "(", ")\n"))
                + ".maxntid " + mostThreads(phase) + ", 1, 1\n{\n"
                + (!Signature.uses(phase, Buffer.Scope.SHARED)
                        ? ""
                        : "  .shared .align 16 .b8 " + PtxMemory.CHIP + "[" + Math.max(1, phase.sharedBytes()) + "];\n")
                + body + "}\n";
    }

    /** Told this, the assembler leaves registers enough for the whole block. Only the product of its sides counts. */
    private static long mostThreads(Routine.Phase phase) {
        return Math.min(
                MAX_THREADS,
                phase.threads().stream()
                        .mapToLong(side -> Math.clamp(Bounds.high(side), 1, MAX_THREADS))
                        .reduce(1, Math::multiplyExact));
    }

    private String parameter() {
        parameters.add(body.compute(Width.LONG, "ld.param.u64", "[a" + parameters.size() + "]"));
        return parameters.getLast();
    }

    private String extra(Signature.Extra extra) {
        int position = List.of(Signature.Extra.values()).indexOf(extra);
        return parameters.get(operands + 1 + position);
    }

    private String special(String name) {
        return body.compute(Width.WORD, "mov.u32", name);
    }

    private String wide(String name) {
        return body.compute(Width.LONG, "cvt.u64.u32", special(name));
    }

    private String sum(String a, String b) {
        return body.compute(Width.LONG, "add.s64", a, b);
    }

    private String scaled(String count, String size, String start) {
        return body.compute(Width.LONG, "mad.lo.s64", count, size, start);
    }

    /** Returns a register with the address of an operand, or of an array in the scratch. */
    private String start(Buffer buffer) {
        String whole = parameters.get(buffer.scope() == Buffer.Scope.OPERAND ? buffer.slot() : operands);
        String start = sum(
                body.compute(Width.LONG, "cvta.to.global.u64", whole),
                Objects.requireNonNull(arguments.get(buffer.slot())));
        return switch (buffer.scope()) {
            case BLOCK ->
                sum(
                        start,
                        scaled(
                                wide("%ctaid.x"),
                                extra(Signature.Extra.BLOCK_BYTES),
                                extra(Signature.Extra.BLOCK_START)));
            case WORKER -> {
                String worker = wide("%ctaid.x");
                for (String side : List.of("z", "y", "x")) {
                    worker = scaled(worker, wide("%ntid." + side), wide("%tid." + side));
                }
                yield sum(
                        start,
                        scaled(worker, extra(Signature.Extra.WORKER_BYTES), extra(Signature.Extra.WORKER_START)));
            }
            default -> start;
        };
    }

    private String register(Value value) {
        return values.computeIfAbsent(value, _ -> body.register(Width.of(value.type())));
    }

    private static String bits(Value value) {
        return Width.of(value.type()).bits();
    }

    private List<String> registers(List<Value> list) {
        return list.stream().map(this::register).toList();
    }

    private void statements(List<Stmt> list) {
        list.forEach(this::statement);
    }

    private void statement(Stmt stmt) {
        switch (stmt) {
            case Stmt.Constant s ->
                body.emit(
                        "mov" + bits(s.result()),
                        register(s.result()),
                        "0x"
                                + (s.result().type().isWide()
                                        ? Long.toHexString(s.bits())
                                        : Integer.toHexString((int) s.bits())));
            case Stmt.FromIndex s ->
                body.emit(
                        "mov" + bits(s.result()),
                        register(s.result()),
                        indices.value(s.index(), Width.of(s.result().type())));
            case Stmt.Apply s ->
                arithmetic.apply(
                        register(s.result()), s.op(), s.operands().getFirst().type(), registers(s.operands()));
            case Stmt.Special s ->
                arithmetic.special(register(s.result()), s.kind(), s.result().type(), registers(s.operands()));
            case Stmt.Select s ->
                body.emit(
                        "selp" + bits(s.result()),
                        register(s.result()),
                        register(s.then()),
                        register(s.otherwise()),
                        arithmetic.test(s.test(), s.left().type(), register(s.left()), register(s.right())));
            case Stmt.Assign s -> body.emit("mov" + bits(s.target()), register(s.target()), register(s.source()));
            case Stmt.Load s -> memory.load(register(s.result()), s.from());
            case Stmt.Store s -> memory.store(s.to(), register(s.source()));
            case Stmt.Let s -> indices.define(s.result(), s.index());
            // A copy, as the source may be assigned again.
            case Stmt.ToIndex s ->
                indices.define(s.result(), body.compute(Width.WORD, "mov.b32", register(s.source())), Width.WORD);
            case Stmt.LoadIndex s -> {
                String loaded = body.register(Width.WORD);
                memory.load(loaded, s.from());
                indices.define(s.result(), loaded, Width.WORD);
            }
            case Stmt.Slice s -> memory.slice(s);
            case Stmt.Loop s -> loop(s);
            case Stmt.If s -> branch(s);
            case Stmt.Block s -> statements(s.body());
            // It also orders the block's accesses to shared and to global memory.
            case Stmt.Barrier _ -> body.emit("bar.sync", 0);
            case Stmt.LaneNumbers _, Stmt.Transpose _, Stmt.Gather _, Stmt.Prefetch _ ->
                throw new AssertionError("a thread has no lanes: " + stmt);
        }
    }

    private void loop(Stmt.Loop loop) {
        Width either = PtxIndices.width(loop.from(), loop.to());
        String again = body.label();
        String end = body.label();
        body.branch(
                body.test("ge" + either.signed(), indices.value(loop.from(), either), indices.value(loop.to(), either)),
                end);
        // In a range that is not empty, the start bounds the limit from below.
        Width width = PtxIndices.width(loop.from().low(), loop.to().high());
        String counter = body.compute(width, "mov" + width.bits(), indices.value(loop.from(), width));
        String limit = indices.value(loop.to(), width);
        statements(loop.setup());
        body.place(again);
        indices.define(loop.counter(), counter, width);
        statements(loop.body());
        body.emit("add" + width.signed(), counter, counter, 1);
        body.branch(body.test("lt" + width.signed(), counter, limit), again);
        body.place(end);
    }

    private void branch(Stmt.If branch) {
        Width width = PtxIndices.width(branch.left(), branch.right());
        String otherwise = body.label();
        body.branch(
                body.test(
                        "gt" + width.signed(),
                        indices.value(branch.left(), width),
                        indices.value(branch.right(), width)),
                otherwise);
        statements(branch.then());
        if (branch.otherwise().isEmpty()) {
            body.place(otherwise);
            return;
        }
        String end = body.label();
        body.emit("bra", end);
        body.place(otherwise);
        statements(branch.otherwise());
        body.place(end);
    }
}
