package dev.isomer.compiler.aarch64;

import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Uses;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.lang.Op;
import dev.isomer.compiler.machine.Insn;
import dev.isomer.compiler.machine.Insn.Kind;
import dev.isomer.compiler.machine.Reg;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The registers of the IR's values, and what is known of them. Every value fills a vector register, a scalar by being the same in
 * all lanes. A loaded scalar is also a lane of the register that it was loaded into, where a multiplication can take it as it is.
 */
final class NeonValues {
    private static final long EACH_BYTE = 0x0101010101010101L;

    /** How many instructions back an assignment looks for the one that began its source. */
    private static final int LOOK_BACK = 256;

    /** One lane of a register. */
    record Lane(Reg reg, int number) {}

    private final A64Function f;
    private final Map<Value, Integer> uses = new HashMap<>();
    private final Map<Value, Reg> registers = new HashMap<>();
    private final Map<Value, Lane> lanes = new HashMap<>();
    private final Map<Value, Long> constants = new HashMap<>();
    private final Map<Value, Stmt.Apply> definitions = new HashMap<>();

    /** The number of labels before each value's definition. */
    private final Map<Value, Integer> definedAfter = new HashMap<>();

    NeonValues(A64Function function, List<Stmt> body) {
        this.f = function;
        count(body);
    }

    private void count(List<Stmt> body) {
        for (Stmt stmt : body) {
            for (Value value : Uses.values(stmt)) {
                uses.merge(value, 1, Integer::sum);
            }
            Uses.bodies(stmt).forEach(this::count);
        }
    }

    /** The register must be the value's alone. */
    void define(Value value, Reg reg) {
        registers.put(value, reg);
        definedAfter.put(value, f.labels());
    }

    void define(Stmt.Apply apply, Reg reg) {
        define(apply.result(), reg);
        if (apply.operands().stream().noneMatch(Value::mutable)) {
            definitions.put(apply.result(), apply);
        }
    }

    void define(Value scalar, Lane lane) {
        lanes.put(scalar, lane);
        define(scalar, f.vector(scalar.type().isWide() ? A64.DUP_2D : A64.DUP_4S, lane.reg(), lane.number()));
    }

    void constant(Stmt.Constant constant) {
        long bits = constant.bits();
        long half = constant.result().type().isWide() ? bits : bits << Integer.SIZE | (bits & 0xffffffffL);
        constants.put(constant.result(), half);
        registers.put(constant.result(), constant(half, half));
    }

    /** Returns a register that holds a constant, and must not be written. If it is spilled, it takes no place in the frame. */
    Reg constant(long low, long high) {
        Reg reg = fill(new Reg(true), low, high);
        reg.home = f.constant(low, high);
        return reg;
    }

    private Reg fill(Reg reg, long low, long high) {
        if (low == 0 && high == 0) {
            f.writes(A64.MOVI_ZERO, reg);
        } else if (low == high && low == (low & 0xff) * EACH_BYTE) {
            f.writes(A64.MOVI_16B, reg, low & 0xff);
        } else {
            f.copy(reg, f.constant(low, high));
        }
        return reg;
    }

    Reg register(Value value) {
        return Objects.requireNonNull(registers.get(value));
    }

    @Nullable
    Lane lane(Value value) {
        return lanes.get(value);
    }

    /** Returns 64 bits of a constant's register: a 32-bit one is there twice. */
    @Nullable
    Long known(Value value) {
        return constants.get(value);
    }

    boolean isZero(Value value) {
        return Objects.equals(known(value), 0L);
    }

    /** Returns the operation that made a value, if its operands still hold what they did. */
    Stmt.@Nullable Apply definition(Value value) {
        return definitions.get(value);
    }

    /** Returns the operands of {@code op} if it made the value just for this use, so that the two can be one instruction. */
    List<Value> fusible(Value value, Op op) {
        Stmt.Apply apply = definition(value);
        return apply != null && apply.op() == op && diesHere(value) ? apply.operands() : List.of();
    }

    /** Returns whether this is a value's only use, and runs once for each time that it is defined. */
    private boolean diesHere(Value value) {
        return !value.mutable()
                && uses.getOrDefault(value, 0) == 1
                && definedAfter.getOrDefault(value, -1) == f.labels();
    }

    /** Returns a register that holds a value, for an instruction to update. */
    Reg writable(Value value) {
        return diesHere(value) ? register(value) : copy(new Reg(true), value);
    }

    private Reg copy(Reg to, Value from) {
        Long bits = known(from);
        return bits != null ? fill(to, bits, bits) : f.copy(to, register(from));
    }

    /**
     * Returns {@code sum} updated by a product.
     *
     * @param byLane the form that takes its last operand from a lane
     * @param swapped the same with the factors in the other order
     */
    Reg multiplyAdd(A64 plain, A64 byLane, A64 swapped, Value sum, Value a, Value b) {
        Reg result = writable(sum);
        Lane first = lane(a);
        Lane second = lane(b);
        if (second != null) {
            f.updates(byLane, result, register(a), second.reg(), second.number());
        } else if (first != null) {
            f.updates(swapped, result, register(b), first.reg(), first.number());
        } else {
            f.updates(plain, result, register(a), register(b));
        }
        return result;
    }

    void assign(Stmt.Assign assign) {
        Reg target = registers.computeIfAbsent(assign.target(), _ -> new Reg(true));
        if (!diesHere(assign.source()) || !computeInto(target, register(assign.source()))) {
            copy(target, assign.source());
        }
    }

    /** Makes the instructions that computed {@code source} write {@code target}, unless that is used after the first of them. */
    private boolean computeInto(Reg target, Reg source) {
        int end = f.code.size();
        for (int i = end - 1; i >= Math.max(0, end - LOOK_BACK); i--) {
            Insn insn = f.code.get(i);
            if (insn.kind != Kind.UPDATES && source.equals(insn.written())) {
                f.code.subList(i, end).forEach(later -> later.rename(source, target));
                if (insn.kind == Kind.COPIES && target.equals(insn.operands[1])) {
                    f.code.remove(i);
                }
                return true;
            } else if (insn.kind == Kind.MARKS
                    || insn.kind == Kind.JUMPS
                    || target.equals(insn.written())
                    || Arrays.asList(insn.read()).contains(target)) {
                return false;
            }
        }
        return false;
    }
}
