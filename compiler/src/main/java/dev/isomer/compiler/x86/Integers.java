package dev.isomer.compiler.x86;

import static dev.isomer.compiler.x86.Function.RAX;
import static dev.isomer.compiler.x86.Function.RDX;
import static dev.isomer.compiler.x86.Function.imm32;
import static dev.isomer.compiler.x86.Function.imm8;

import com.github.icedland.iced.x86.Code;
import com.github.icedland.iced.x86.OpKind;
import com.github.icedland.iced.x86.Register;
import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Buffer;
import dev.isomer.compiler.ir.Compound;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Var;
import dev.isomer.compiler.machine.Insn.Imm;
import dev.isomer.compiler.machine.Insn.Label;
import dev.isomer.compiler.machine.Insn.Mem;
import dev.isomer.compiler.machine.Insn.Part;
import dev.isomer.compiler.machine.Reg;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/** Selects the instructions of indices and addresses. */
final class Integers {
    /** A dividend below 2⁴⁰ and a divisor below 2²⁴ make multiplication by the 64-bit reciprocal exact. */
    private static final long SMALL_DIVIDEND = 1L << 38;

    private static final long SMALL_DIVISOR = 1L << 24;

    private final Function f;
    private final Map<Object, Reg> registers = new HashMap<>();

    Integers(Function function) {
        this.f = function;
    }

    Reg define(Var variable) {
        Reg reg = new Reg(false);
        registers.put(variable, reg);
        return reg;
    }

    private Object operand(Var variable) {
        return variable.kind() == Var.Kind.ARGUMENT
                ? f.argument(variable.slot())
                : Objects.requireNonNull(registers.get(variable));
    }

    private Reg number(long value) {
        Reg reg = new Reg(false);
        f.writes(Code.MOV_R64_IMM64, reg, new Imm(OpKind.IMMEDIATE64, value));
        return reg;
    }

    /** Returns a register or memory that holds the index. It must not be written. */
    Object operand(Index index) {
        return index.terms() == 1
                        && index.factor(0) == 1
                        && index.constant() == 0
                        && index.atom(0) instanceof Var variable
                ? operand(variable)
                : fresh(index);
    }

    /** Returns a register that holds the index. It must not be written. */
    Reg register(Index index) {
        Object operand = operand(index);
        return operand instanceof Reg reg ? reg : f.copy(new Reg(false), operand);
    }

    /** Returns a new register that holds the index. */
    Reg fresh(Index index) {
        if (index.isConstant()) {
            return number(index.constant());
        }
        Reg sum = index.atom(0) instanceof Compound compound ? compute(compound) : scaled(index.term(0));
        add(sum, index.minus(index.term(0)));
        return sum;
    }

    private Reg scaled(Index term) {
        Object source = operand((Var) term.atom(0));
        long factor = term.factor(0);
        Reg product = new Reg(false);
        if (Long.bitCount(factor) == 1) {
            f.copy(product, source);
            if (factor != 1) {
                f.updates(Code.SHL_RM64_IMM8, product, imm8(Long.numberOfTrailingZeros(factor)));
            }
        } else if (factor == (int) factor) {
            f.writes(Code.IMUL_R64_RM64_IMM32, product, source, imm32(factor));
        } else {
            product = number(factor);
            f.updates(Code.IMUL_R64_RM64, product, source);
        }
        return product;
    }

    private void add(Reg sum, Index terms) {
        for (int i = 0; i < terms.terms(); i++) {
            boolean subtracts = terms.factor(i) == -1;
            f.updates(
                    subtracts ? Code.SUB_R64_RM64 : Code.ADD_R64_RM64,
                    sum,
                    operand(terms.term(i).times(subtracts ? -1 : 1)));
        }
        long constant = terms.constant();
        if (constant != (int) constant) {
            f.updates(Code.ADD_R64_RM64, sum, number(constant));
        } else if (constant != 0) {
            f.updates(Code.ADD_RM64_IMM32, sum, imm32(constant));
        }
    }

    /** Returns an operand for {@link #compare}. */
    Object comparand(Index index) {
        return index.isConstant() && index.constant() == (int) index.constant()
                ? imm32(index.constant())
                : operand(index);
    }

    void compare(Reg left, Object right) {
        f.reads(right instanceof Imm ? Code.CMP_RM64_IMM32 : Code.CMP_R64_RM64, left, right);
    }

    void let(Stmt.Let let) {
        registers.put(let.result(), finished(fresh(let.index())));
    }

    void load(Stmt.LoadIndex load) {
        Mem at = address(load.from());
        int widening = switch (load.from().type()) {
            case U8 -> Code.MOVZX_R64_RM8;
            case I8 -> Code.MOVSX_R64_RM8;
            case U16 -> Code.MOVZX_R64_RM16;
            case I16 -> Code.MOVSX_R64_RM16;
            default -> Code.MOVSXD_R64_RM32;
        };
        f.writes(widening, define(load.result()), at);
    }

    /** Returns a copy that is written just once, so that spilling it takes one store. Unspilled, it costs nothing. */
    private Reg finished(Reg value) {
        return f.copy(new Reg(false), value);
    }

    void slice(Stmt.Slice slice) {
        Buffer parent = slice.parent();
        Index offset = slice.offset();
        if (parent.scope() == Buffer.Scope.SLICE && offset.constant() == 0 && !offset.isConstant()) {
            Mem place =
                    new Mem(Objects.requireNonNull(registers.get(parent)), register(offset), parent.elementBytes(), 0);
            Reg pointer = new Reg(false);
            f.writes(Code.LEA_R64_M, pointer, place);
            registers.put(slice.result(), pointer);
            return;
        }
        Reg pointer = f.copy(
                new Reg(false),
                parent.scope() == Buffer.Scope.SLICE
                        ? Objects.requireNonNull(registers.get(parent))
                        : f.argument(parent.slot()));
        if (parent.scope() == Buffer.Scope.LAUNCH || parent.scope() == Buffer.Scope.WORKER) {
            boolean shared = parent.scope() == Buffer.Scope.LAUNCH;
            f.updates(Code.ADD_R64_RM64, pointer, shared ? Function.LAUNCH_SCRATCH : Function.WORKER_SCRATCH);
        }
        add(pointer, offset.times(parent.elementBytes()));
        registers.put(slice.result(), finished(pointer));
    }

    Mem address(Access access) {
        Index index = access.index();
        int size = access.type().bytes();
        Reg variable = index.isConstant() ? null : register(index.plus(-index.constant()));
        return new Mem(Objects.requireNonNull(registers.get(access.buffer())), variable, size, index.constant() * size);
    }

    private Reg compute(Compound compound) {
        Index left = compound.left();
        Index right = compound.right();
        return switch (compound.kind()) {
            case PRODUCT -> {
                Reg product = fresh(left);
                f.updates(Code.IMUL_R64_RM64, product, operand(right));
                yield product;
            }
            case MIN, MAX -> {
                Reg result = fresh(left);
                Object other = operand(right);
                compare(result, other);
                f.updates(
                        compound.kind() == Compound.Kind.MIN ? Code.CMOVG_R64_RM64 : Code.CMOVL_R64_RM64,
                        result,
                        other);
                yield result;
            }
            case WRAP -> {
                Reg result = new Reg(false);
                f.writes(Code.MOVSXD_R64_RM32, result, new Part(register(left), Register.EAX));
                yield result;
            }
            case DIV, MOD -> divide(left, right, compound.kind() == Compound.Kind.DIV);
        };
    }

    private Reg divide(Index dividend, Index divisor, boolean quotient) {
        long by = divisor.isConstant() ? divisor.constant() : 0;
        if (by > 0 && by <= Integer.MAX_VALUE && Long.bitCount(by) == 1) {
            Reg result = fresh(dividend);
            if (quotient) {
                f.updates(Code.SAR_RM64_IMM8, result, imm8(Long.numberOfTrailingZeros(by)));
            } else {
                f.updates(Code.AND_RM64_IMM32, result, imm32(by - 1));
            }
            return result;
        }
        if (by <= 0 || by >= SMALL_DIVISOR || dividend.low() <= -SMALL_DIVIDEND || dividend.high() >= SMALL_DIVIDEND) {
            return divideAny(dividend, divisor, quotient);
        }
        long bias = Math.ceilDiv(Math.max(0, -dividend.low()), by);
        Reg natural = fresh(dividend.plus(bias * by));
        f.writes(Code.MOV_R64_IMM64, RAX, new Imm(OpKind.IMMEDIATE64, Long.divideUnsigned(-1, by) + 1));
        f.reads(Code.MUL_RM64, natural);
        if (quotient) {
            Reg result = f.copy(new Reg(false), RDX);
            add(result, Index.of(-bias));
            return result;
        }
        f.writes(Code.IMUL_R64_RM64_IMM32, RDX, RDX, imm32(by));
        f.updates(Code.SUB_R64_RM64, natural, RDX);
        return natural;
    }

    /** {@code idiv} traps on 0 and rounds towards zero, so both need mending. */
    private Reg divideAny(Index dividend, Index divisor, boolean quotient) {
        Object top = operand(dividend);
        Reg by = register(divisor);
        Reg result = number(0);
        Label done = new Label();
        Label rounded = new Label();
        f.reads(Code.TEST_RM64_R64, by, by);
        f.jump(Code.JE_REL32_64, done);
        f.writes(Code.MOV_R64_RM64, RAX, top);
        f.reads(Code.CQO);
        f.reads(Code.IDIV_RM64, by);
        if (dividend.low() < 0 || divisor.low() < 0) {
            f.reads(Code.TEST_RM64_R64, RDX, RDX);
            f.jump(Code.JE_REL32_64, rounded);
            f.copy(result, RDX);
            f.updates(Code.XOR_R64_RM64, result, by);
            f.jump(Code.JNS_REL32_64, rounded);
            f.updates(Code.ADD_RM64_IMM32, RAX, imm32(-1));
            f.updates(Code.ADD_R64_RM64, RDX, by);
        }
        f.mark(rounded);
        f.copy(result, quotient ? RAX : RDX);
        f.mark(done);
        return result;
    }
}
