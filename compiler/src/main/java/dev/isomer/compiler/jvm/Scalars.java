package dev.isomer.compiler.jvm;

import static java.lang.constant.ConstantDescs.CD_Float;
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
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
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
        }
    }

    private static ClassDesc carrier(ElementType type) {
        return switch (type.bytes()) {
            case 1 -> CD_byte;
            case 2 -> CD_short;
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
            case F32, I32, I16, I8 -> {}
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

    void apply(Op op, ScalarType operands) {
        boolean floats = operands.isFloat();
        ClassDesc type = floats ? CD_float : CD_int;
        CodeBuilder _ = switch (op) {
            case ADD -> floats ? code.fadd() : code.iadd();
            case SUB -> floats ? code.fsub() : code.isub();
            case MUL -> floats ? code.fmul() : code.imul();
            case DIV -> code.fdiv();
            case MIN -> code.invokestatic(MATH, "min", MethodTypeDesc.of(type, type, type));
            case MAX -> code.invokestatic(MATH, "max", MethodTypeDesc.of(type, type, type));
            case FMA -> code.invokestatic(MATH, "fma", MethodTypeDesc.of(type, type, type, type));
            case NEG -> code.fneg();
            case ABS -> code.invokestatic(MATH, "abs", MethodTypeDesc.of(type, type));
            case SQRT ->
                code.f2d()
                        .invokestatic(MATH, "sqrt", MethodTypeDesc.of(CD_double, CD_double))
                        .d2f();
            case AND -> code.iand();
            case OR -> code.ior();
            case XOR -> code.ixor();
            case SHL -> code.ishl();
            case SHR -> code.ishr();
            case USHR -> code.iushr();
            case TO_FLOAT -> code.i2f();
            case TO_INT -> code.f2i();
            case TO_BITS -> code.invokestatic(CD_Float, "floatToRawIntBits", MethodTypeDesc.of(CD_int, CD_float));
            case FROM_BITS -> code.invokestatic(CD_Float, "intBitsToFloat", MethodTypeDesc.of(CD_float, CD_int));
            case MOD -> throw new AssertionError(op);
        };
    }

    /** Takes two values, and returns the jump that is taken if the test holds. A NaN compares as greater. */
    Opcode compare(Comparison test, ScalarType type) {
        boolean floats = type.isFloat();
        if (floats) {
            code.fcmpg();
        }
        return switch (test) {
            case EQ -> floats ? Opcode.IFEQ : Opcode.IF_ICMPEQ;
            case NE -> floats ? Opcode.IFNE : Opcode.IF_ICMPNE;
            case LT -> floats ? Opcode.IFLT : Opcode.IF_ICMPLT;
            case LE -> floats ? Opcode.IFLE : Opcode.IF_ICMPLE;
        };
    }
}
