package dev.isomer.compiler.jvm;

import static java.lang.constant.ConstantDescs.CD_Double;
import static java.lang.constant.ConstantDescs.CD_Float;
import static java.lang.constant.ConstantDescs.CD_Integer;
import static java.lang.constant.ConstantDescs.CD_Long;
import static java.lang.constant.ConstantDescs.CD_byte;
import static java.lang.constant.ConstantDescs.CD_double;
import static java.lang.constant.ConstantDescs.CD_float;
import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.CD_long;
import static java.lang.constant.ConstantDescs.CD_short;
import static java.lang.constant.ConstantDescs.CD_void;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.lang.Comparison;
import dev.isomer.compiler.lang.Op;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.Opcode;
import java.lang.classfile.TypeKind;
import java.lang.classfile.instruction.OperatorInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.util.Collections;
import java.util.Locale;

/** The bytecode of operations on scalars, whose operands are on the stack. */
record Scalars(CodeBuilder code) {
    static final ClassDesc MATH = ClassDesc.of("java.lang.Math");
    static final ClassDesc SEGMENT = ClassDesc.of("java.lang.foreign.MemorySegment");
    private static final ClassDesc LAYOUT = ClassDesc.of("java.lang.foreign.ValueLayout");

    static TypeKind kind(ScalarType type) {
        return TypeKind.from(carrier(type.elementType()));
    }

    void constant(long bits, ScalarType type) {
        switch (type) {
            case F32 -> code.loadConstant(Float.intBitsToFloat((int) bits));
            case I32 -> code.loadConstant((int) bits);
            case F64 -> code.loadConstant(Double.longBitsToDouble(bits));
            case I64 -> code.loadConstant(bits);
        }
    }

    private static ClassDesc carrier(ElementType type) {
        return switch (type.bytes()) {
            case 1 -> CD_byte;
            case 2 -> CD_short;
            case 8 -> type.isFloat() ? CD_double : CD_long;
            default -> type.isFloat() ? CD_float : CD_int;
        };
    }

    private static ClassDesc layoutType(ElementType type) {
        String name = carrier(type).displayName();
        return LAYOUT.nested("Of" + name.substring(0, 1).toUpperCase(Locale.ROOT) + name.substring(1));
    }

    void layout(ElementType type) {
        String name = "JAVA_" + carrier(type).displayName().toUpperCase(Locale.ROOT);
        code.getstatic(LAYOUT, type.bytes() == 1 ? name : name + "_UNALIGNED", layoutType(type));
    }

    /** Takes a segment, a layout and an offset. */
    void get(ElementType type) {
        code.invokeinterface(SEGMENT, "get", MethodTypeDesc.of(carrier(type), layoutType(type), CD_long));
        switch (type) {
            case F16 -> code.invokestatic(CD_Float, "float16ToFloat", MethodTypeDesc.of(CD_float, CD_short));
            case BF16 -> {
                code.loadConstant(16).ishl();
                apply(Op.FROM_BITS, ScalarType.I32);
            }
            case U16 -> code.i2c();
            case U8 -> code.loadConstant(0xff).iand();
            case F32, I32, F64, I64, I16, I8 -> {}
        }
    }

    /** Takes a segment, a layout, an offset and a value. */
    void set(ElementType type) {
        if (type == ElementType.F16) {
            code.invokestatic(CD_Float, "floatToFloat16", MethodTypeDesc.of(CD_short, CD_float));
        } else if (type.bytes() == Short.BYTES) {
            code.i2s();
        } else if (type.bytes() == 1) {
            code.i2b();
        }
        code.invokeinterface(SEGMENT, "set", MethodTypeDesc.of(CD_void, layoutType(type), CD_long, carrier(type)));
    }

    /** Returns the opcode that suits a type. */
    private static Opcode pick(ScalarType type, Opcode f32, Opcode i32, Opcode f64, Opcode i64) {
        return switch (type) {
            case F32 -> f32;
            case I32 -> i32;
            case F64 -> f64;
            case I64 -> i64;
        };
    }

    private CodeBuilder operator(Opcode opcode) {
        return code.with(OperatorInstruction.of(opcode));
    }

    void apply(Op op, ScalarType type) {
        boolean wide = type.isWide();
        ClassDesc own = kind(type).upperBound();
        ClassDesc result = kind(op.result(type)).upperBound();
        ClassDesc floats = wide ? CD_Double : CD_Float;
        CodeBuilder _ = switch (op) {
            case ADD -> operator(pick(type, Opcode.FADD, Opcode.IADD, Opcode.DADD, Opcode.LADD));
            case SUB -> operator(pick(type, Opcode.FSUB, Opcode.ISUB, Opcode.DSUB, Opcode.LSUB));
            case MUL -> operator(pick(type, Opcode.FMUL, Opcode.IMUL, Opcode.DMUL, Opcode.LMUL));
            case DIV -> wide ? code.ddiv() : code.fdiv();
            case MIN, MAX, FMA, ABS ->
                code.invokestatic(
                        MATH,
                        op.name().toLowerCase(Locale.ROOT),
                        MethodTypeDesc.of(own, Collections.nCopies(op.arity(), own)));
            case NEG -> wide ? code.dneg() : code.fneg();
            case SQRT -> inDoubles("sqrt", type);
            case FLOOR -> inDoubles("floor", type);
            case ROUND -> inDoubles("rint", type);
            case AND -> wide ? code.land() : code.iand();
            case OR -> wide ? code.lor() : code.ior();
            case XOR -> wide ? code.lxor() : code.ixor();
            case SHL -> wide ? code.l2i().lshl() : code.ishl();
            case SHR -> wide ? code.l2i().lshr() : code.ishr();
            case USHR -> wide ? code.l2i().lushr() : code.iushr();
            case TO_FLOAT, TO_INT, TO_DOUBLE, TO_LONG -> code.conversion(kind(type), kind(op.result(type)));
            case TO_BITS ->
                code.invokestatic(
                        floats, wide ? "doubleToRawLongBits" : "floatToRawIntBits", MethodTypeDesc.of(result, own));
            case FROM_BITS ->
                code.invokestatic(floats, wide ? "longBitsToDouble" : "intBitsToFloat", MethodTypeDesc.of(result, own));
            case POPCOUNT ->
                code.invokestatic(wide ? CD_Long : CD_Integer, "bitCount", MethodTypeDesc.of(CD_int, own))
                        .conversion(TypeKind.INT, kind(type));
            case MOD, LOOKUP -> throw new AssertionError(op);
        };
    }

    /** Calls a function of {@link Math} that takes only doubles. */
    private CodeBuilder inDoubles(String function, ScalarType type) {
        return code.conversion(kind(type), TypeKind.DOUBLE)
                .invokestatic(MATH, function, MethodTypeDesc.of(CD_double, CD_double))
                .conversion(TypeKind.DOUBLE, kind(type));
    }

    /** Takes two values, and returns the jump that is taken if the test holds. A NaN compares as greater. */
    Opcode compare(Comparison test, ScalarType type) {
        boolean ints = type == ScalarType.I32;
        if (!ints) {
            operator(pick(type, Opcode.FCMPG, Opcode.NOP, Opcode.DCMPG, Opcode.LCMP));
        }
        return switch (test) {
            case EQ -> ints ? Opcode.IF_ICMPEQ : Opcode.IFEQ;
            case NE -> ints ? Opcode.IF_ICMPNE : Opcode.IFNE;
            case LT -> ints ? Opcode.IF_ICMPLT : Opcode.IFLT;
            case LE -> ints ? Opcode.IF_ICMPLE : Opcode.IFLE;
        };
    }
}
