package dev.isomer.compiler.jvm;

import static java.lang.constant.ConstantDescs.CD_float;
import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.CD_long;
import static java.lang.constant.ConstantDescs.CD_void;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.lang.Comparison;
import dev.isomer.compiler.lang.Op;
import java.lang.classfile.CodeBuilder;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.nio.ByteOrder;
import java.util.Locale;

/**
 * The bytecode of operations on vectors, whose operands are on the stack. It uses only those parts of the Vector API
 * that give the same bits before and after HotSpot compiles them: no transcendental function, and no reduction.
 */
record Vectors(CodeBuilder code, int lanes) {
    private static final ClassDesc VECTOR = api("Vector");
    private static final ClassDesc FLOATS = api("FloatVector");
    private static final ClassDesc INTS = api("IntVector");
    private static final ClassDesc SHORTS = api("ShortVector");
    private static final ClassDesc SPECIES = api("VectorSpecies");
    private static final ClassDesc MASK = api("VectorMask");
    private static final ClassDesc OPERATORS = api("VectorOperators");
    private static final ClassDesc BINARY = OPERATORS.nested("Binary");
    private static final ClassDesc CONVERSION = OPERATORS.nested("Conversion");
    private static final ClassDesc COMPARISON = OPERATORS.nested("Comparison");
    private static final ClassDesc ORDER = ClassDesc.of("java.nio.ByteOrder");

    private static ClassDesc api(String name) {
        return ClassDesc.of("jdk.incubator.vector." + name);
    }

    private static ClassDesc of(boolean floats) {
        return floats ? FLOATS : INTS;
    }

    private static ClassDesc stored(ElementType type) {
        return type.bytes() == Short.BYTES ? SHORTS : of(type.isFloat());
    }

    private void species(ClassDesc type) {
        code.getstatic(type, "SPECIES_" + lanes * (type.equals(SHORTS) ? Short.SIZE : Integer.SIZE), SPECIES);
    }

    private void order() {
        code.getstatic(ORDER, ByteOrder.nativeOrder().toString(), ORDER);
    }

    void broadcast(boolean floats, Runnable scalar) {
        species(of(floats));
        scalar.run();
        code.invokestatic(of(floats), "broadcast", MethodTypeDesc.of(of(floats), SPECIES, floats ? CD_float : CD_int));
    }

    void laneNumbers() {
        broadcast(false, code::iconst_0);
        code.iconst_1().invokevirtual(INTS, "addIndex", MethodTypeDesc.of(INTS, CD_int));
    }

    /** @param place pushes a segment and an offset */
    void load(ElementType type, Runnable place) {
        species(stored(type));
        place.run();
        order();
        code.invokestatic(
                stored(type),
                "fromMemorySegment",
                MethodTypeDesc.of(stored(type), SPECIES, Scalars.SEGMENT, CD_long, ORDER));
        if (type.bytes() == Short.BYTES) {
            convert("S2I", INTS);
        }
        if (type == ElementType.U16) {
            broadcast(false, () -> code.loadConstant(0xffff));
            apply(Op.AND, false);
        } else if (type == ElementType.BF16) {
            code.getstatic(OPERATORS, "LSHL", BINARY).loadConstant(16);
            code.invokevirtual(INTS, "lanewise", MethodTypeDesc.of(INTS, BINARY, CD_int));
            apply(Op.FROM_BITS, false);
        }
    }

    void store(ElementType type, Runnable place) {
        if (type.bytes() == Short.BYTES) {
            convert("I2S", SHORTS);
        }
        place.run();
        order();
        code.invokevirtual(
                stored(type), "intoMemorySegment", MethodTypeDesc.of(CD_void, Scalars.SEGMENT, CD_long, ORDER));
    }

    private void convert(String conversion, ClassDesc to) {
        code.getstatic(OPERATORS, conversion, CONVERSION);
        species(to);
        code.iconst_0().invokevirtual(VECTOR, "convertShape", MethodTypeDesc.of(VECTOR, CONVERSION, SPECIES, CD_int));
        code.checkcast(to);
    }

    void apply(Op op, boolean floats) {
        ClassDesc type = of(floats);
        String name = op.name().toLowerCase(Locale.ROOT);
        switch (op) {
            case ADD, SUB, MUL, DIV, MIN, MAX, AND, OR ->
                code.invokevirtual(type, name, MethodTypeDesc.of(type, VECTOR));
            case FMA -> code.invokevirtual(type, name, MethodTypeDesc.of(type, VECTOR, VECTOR));
            case NEG, ABS, SQRT -> code.invokevirtual(type, name, MethodTypeDesc.of(type));
            case XOR -> lanewise("XOR", OPERATORS.nested("Associative"));
            case SHL -> lanewise("LSHL", BINARY);
            case SHR -> lanewise("ASHR", BINARY);
            case USHR -> lanewise("LSHR", BINARY);
            case TO_FLOAT -> convert("I2F", FLOATS);
            case TO_INT -> convert("F2I", INTS);
            case TO_BITS -> code.invokevirtual(VECTOR, "reinterpretAsInts", MethodTypeDesc.of(INTS));
            case FROM_BITS -> code.invokevirtual(VECTOR, "reinterpretAsFloats", MethodTypeDesc.of(FLOATS));
            case MOD -> throw new AssertionError(op);
        }
    }

    private void lanewise(String operator, ClassDesc kind) {
        code.getstatic(OPERATORS, operator, kind).swap();
        code.invokevirtual(INTS, "lanewise", MethodTypeDesc.of(INTS, BINARY, VECTOR));
    }

    /** Takes the value for lanes that fail the test, the value for those that pass, and the two sides of the test. */
    void blend(Comparison test, boolean testsFloats, boolean givesFloats) {
        code.getstatic(OPERATORS, test.name(), COMPARISON).swap();
        code.invokevirtual(of(testsFloats), "compare", MethodTypeDesc.of(MASK, COMPARISON, VECTOR));
        if (testsFloats != givesFloats) {
            species(of(givesFloats));
            code.invokevirtual(MASK, "cast", MethodTypeDesc.of(MASK, SPECIES));
        }
        code.invokevirtual(of(givesFloats), "blend", MethodTypeDesc.of(of(givesFloats), VECTOR, MASK));
    }
}
