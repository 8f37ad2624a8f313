package dev.isomer.compiler.jvm;

import static java.lang.constant.ConstantDescs.BSM_GET_STATIC_FINAL;
import static java.lang.constant.ConstantDescs.BSM_INVOKE;
import static java.lang.constant.ConstantDescs.CD_Class;
import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.CD_long;
import static java.lang.constant.ConstantDescs.CD_short;
import static java.lang.constant.ConstantDescs.CD_void;
import static java.lang.constant.ConstantDescs.DEFAULT_NAME;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.lang.Comparison;
import dev.isomer.compiler.lang.Op;
import java.lang.classfile.CodeBuilder;
import java.lang.constant.ClassDesc;
import java.lang.constant.ConstantDesc;
import java.lang.constant.DirectMethodHandleDesc;
import java.lang.constant.DynamicConstantDesc;
import java.lang.constant.MethodHandleDesc;
import java.lang.constant.MethodTypeDesc;
import java.nio.ByteOrder;
import java.util.Locale;

/**
 * The bytecode of operations on vectors, whose operands are on the stack. It uses only those parts of the Vector API
 * that give the same bits before and after HotSpot compiles them: no transcendental function, and no reduction.
 */
record VectorBytecode(CodeBuilder code, int lanes) {
    private static final ClassDesc VECTOR = api("Vector");
    private static final ClassDesc FLOATS = api("FloatVector");
    private static final ClassDesc INTS = api("IntVector");
    private static final ClassDesc DOUBLES = api("DoubleVector");
    private static final ClassDesc LONGS = api("LongVector");
    private static final ClassDesc SHORTS = api("ShortVector");
    private static final ClassDesc BYTES = api("ByteVector");
    private static final ClassDesc SPECIES = api("VectorSpecies");
    private static final ClassDesc MASK = api("VectorMask");
    private static final ClassDesc OPERATORS = api("VectorOperators");
    private static final ClassDesc UNARY = OPERATORS.nested("Unary");
    private static final ClassDesc BINARY = OPERATORS.nested("Binary");
    private static final ClassDesc CONVERSION = OPERATORS.nested("Conversion");
    private static final ClassDesc COMPARISON = OPERATORS.nested("Comparison");
    private static final ClassDesc ORDER = ClassDesc.of("java.nio.ByteOrder");

    private static ClassDesc api(String name) {
        return ClassDesc.of("jdk.incubator.vector." + name);
    }

    private static ClassDesc of(ScalarType type) {
        return switch (type) {
            case F32 -> FLOATS;
            case I32 -> INTS;
            case F64 -> DOUBLES;
            case I64 -> LONGS;
        };
    }

    private static ClassDesc stored(ElementType type) {
        return type.bytes() == 1 ? BYTES : type.bytes() == Short.BYTES ? SHORTS : of(type.scalarType());
    }

    private void species(ClassDesc type) {
        species(type, type.equals(BYTES) ? Byte.SIZE : type.equals(SHORTS) ? Short.SIZE : Integer.SIZE);
    }

    private void species(ClassDesc type, int laneBits) {
        code.getstatic(type, "SPECIES_" + lanes * laneBits, SPECIES);
    }

    private void order() {
        code.getstatic(ORDER, ByteOrder.nativeOrder().toString(), ORDER);
    }

    void broadcast(ScalarType type, Runnable scalar) {
        species(of(type));
        scalar.run();
        code.invokestatic(
                of(type),
                "broadcast",
                MethodTypeDesc.of(of(type), SPECIES, Scalars.kind(type).upperBound()));
    }

    /** Pushes the vector {@code first}, {@code first + step}, …. */
    void series(int first, int step) {
        broadcast(ScalarType.I32, () -> code.loadConstant(first));
        code.loadConstant(step).invokevirtual(INTS, "addIndex", MethodTypeDesc.of(INTS, CD_int));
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
        if (type.bytes() < Integer.BYTES) {
            convert(type.bytes() == 1 ? "B2I" : "S2I", INTS);
        }
        if (type == ElementType.U8 || type == ElementType.U16) {
            broadcast(ScalarType.I32, () -> code.loadConstant(type == ElementType.U8 ? 0xff : 0xffff));
            apply(Op.AND, ScalarType.I32);
        } else if (type == ElementType.BF16) {
            shift(Op.SHL, ScalarType.I32, () -> code.loadConstant(16));
            apply(Op.FROM_BITS, ScalarType.I32);
        }
    }

    /** Returns whether a vector of such elements would be shorter than any species. */
    boolean fitsWord(ElementType type) {
        return lanes * type.bytes() == Integer.BYTES;
    }

    /** Widens each byte of a word into a lane. */
    void spread(ElementType type, Runnable word) {
        boolean little = ByteOrder.nativeOrder().equals(ByteOrder.LITTLE_ENDIAN);
        broadcast(ScalarType.I32, word);
        series(little ? 24 : 0, little ? -Byte.SIZE : Byte.SIZE);
        apply(Op.SHL, ScalarType.I32);
        shift(type == ElementType.U8 ? Op.USHR : Op.SHR, ScalarType.I32, () -> code.loadConstant(24));
    }

    /** Shifts all lanes by one scalar count. */
    void shift(Op op, ScalarType type, Runnable count) {
        code.getstatic(OPERATORS, shiftName(op), BINARY);
        count.run();
        code.invokevirtual(
                of(type),
                "lanewise",
                MethodTypeDesc.of(of(type), BINARY, Scalars.kind(type).upperBound()));
    }

    private static String shiftName(Op op) {
        return op == Op.SHL ? "LSHL" : op == Op.SHR ? "ASHR" : "LSHR";
    }

    void store(ElementType type, Runnable place) {
        if (type.bytes() == Short.BYTES) {
            convert("I2S", SHORTS);
        } else {
            exact(type.scalarType());
        }
        place.run();
        order();
        code.invokevirtual(
                stored(type), "intoMemorySegment", MethodTypeDesc.of(CD_void, Scalars.SEGMENT, CD_long, ORDER));
    }

    /**
     * Casts a vector to its own class, which HotSpot must know at a store and where a loop carries the vector. It would otherwise speculate,
     * but stops doing so in a large method if the Vector API was recompiled often during warm-up, and then allocates the vector.
     */
    void exact(ScalarType type) {
        // A call here would count against what HotSpot inlines, so the class is a constant.
        ConstantDesc species =
                DynamicConstantDesc.ofNamed(BSM_GET_STATIC_FINAL, "SPECIES_" + lanes * Integer.SIZE, SPECIES, of(type));
        ConstantDesc vectorType = MethodHandleDesc.ofMethod(
                DirectMethodHandleDesc.Kind.INTERFACE_VIRTUAL, SPECIES, "vectorType", MethodTypeDesc.of(CD_Class));
        code.loadConstant(DynamicConstantDesc.ofNamed(BSM_INVOKE, DEFAULT_NAME, CD_Class, vectorType, species))
                .swap();
        cast(of(type));
    }

    /** Takes a class that generated code cannot name, and an instance of it. The verifier sees the result as a {@code type}. */
    void cast(ClassDesc type) {
        code.invokevirtual(CD_Class, "cast", MethodTypeDesc.of(CD_Object, CD_Object))
                .checkcast(type);
    }

    private void convert(String conversion, ClassDesc to) {
        code.getstatic(OPERATORS, conversion, CONVERSION);
        species(to);
        code.iconst_0().invokevirtual(VECTOR, "convertShape", MethodTypeDesc.of(VECTOR, CONVERSION, SPECIES, CD_int));
        code.checkcast(to);
    }

    void apply(Op op, ScalarType operands) {
        ClassDesc type = of(operands);
        String name = op.name().toLowerCase(Locale.ROOT);
        switch (op) {
            case ADD, SUB, MUL, DIV, MIN, MAX, AND, OR ->
                code.invokevirtual(type, name, MethodTypeDesc.of(type, VECTOR));
            case FMA -> code.invokevirtual(type, name, MethodTypeDesc.of(type, VECTOR, VECTOR));
            case NEG, ABS, SQRT -> code.invokevirtual(type, name, MethodTypeDesc.of(type));
            case XOR -> lanewise("XOR", OPERATORS.nested("Associative"), type);
            case SHL, SHR, USHR -> lanewise(shiftName(op), BINARY, type);
            case TO_FLOAT, TO_INT, TO_DOUBLE, TO_LONG ->
                convert(letter(operands) + "2" + letter(op.result(operands)), of(op.result(operands)));
            case TO_BITS, FROM_BITS -> reinterpret(op.result(operands));
            case POPCOUNT -> {
                code.getstatic(OPERATORS, "BIT_COUNT", UNARY);
                code.invokevirtual(type, "lanewise", MethodTypeDesc.of(type, UNARY));
            }
            case MOD, FLOOR, ROUND, LOOKUP -> throw new AssertionError(op);
        }
    }

    /** Returns how the names of conversions spell a type. */
    private static char letter(ScalarType type) {
        return Scalars.kind(type).name().charAt(0);
    }

    /** Views a vector's bits as lanes of another type. */
    void reinterpret(ScalarType type) {
        code.invokevirtual(
                VECTOR, "reinterpretAs" + of(type).displayName().replace("Vector", "s"), MethodTypeDesc.of(of(type)));
    }

    void upperHalf(ScalarType type) {
        code.loadConstant(lanes / 2).invokevirtual(of(type), "slice", MethodTypeDesc.of(of(type), CD_int));
    }

    /** Takes the vector with the upper lanes of the result, and then that with the lower ones. */
    void joinHalves(ScalarType type) {
        code.loadConstant(lanes / 2).swap().iconst_0();
        code.invokevirtual(of(type), "unslice", MethodTypeDesc.of(of(type), CD_int, VECTOR, CD_int));
    }

    /** Takes integers whose bytes are below 16, and replaces those by bytes of the two longs that the arguments push. */
    void shuffleBytes(Runnable low, Runnable high) {
        code.invokevirtual(VECTOR, "reinterpretAsBytes", MethodTypeDesc.of(BYTES));
        broadcast(ScalarType.I64, low);
        code.iconst_1();
        high.run();
        code.invokevirtual(LONGS, "withLane", MethodTypeDesc.of(LONGS, CD_int, CD_long));
        code.invokevirtual(VECTOR, "reinterpretAsBytes", MethodTypeDesc.of(BYTES));
        code.invokevirtual(BYTES, "selectFrom", MethodTypeDesc.of(BYTES, VECTOR));
        reinterpret(ScalarType.I32);
    }

    private void lanewise(String operator, ClassDesc kind, ClassDesc type) {
        code.getstatic(OPERATORS, operator, kind).swap();
        code.invokevirtual(type, "lanewise", MethodTypeDesc.of(type, BINARY, VECTOR));
    }

    /** Takes the value for lanes that fail the test, the value for those that pass, and the two sides of the test. */
    void blend(Comparison test, ScalarType tested, ScalarType result) {
        code.getstatic(OPERATORS, test.name(), COMPARISON).swap();
        code.invokevirtual(of(tested), "compare", MethodTypeDesc.of(MASK, COMPARISON, VECTOR));
        if (tested != result) {
            species(of(result));
            code.invokevirtual(MASK, "cast", MethodTypeDesc.of(MASK, SPECIES));
        }
        code.invokevirtual(of(result), "blend", MethodTypeDesc.of(of(result), VECTOR, MASK));
    }

    /** Loads a vector from the array and the offset that {@code place} pushes. */
    void fromArray(ScalarType type, Runnable place) {
        species(of(type));
        place.run();
        code.invokestatic(of(type), "fromArray", MethodTypeDesc.of(of(type), SPECIES, array(type), CD_int));
    }

    /** Stores a vector at the array and the offset that {@code place} pushes. */
    void intoArray(ScalarType type, Runnable place) {
        exact(type);
        place.run();
        code.invokevirtual(of(type), "intoArray", MethodTypeDesc.of(CD_void, array(type), CD_int));
    }

    static ClassDesc array(ScalarType type) {
        return Scalars.kind(type).upperBound().arrayType();
    }

    void firstLane() {
        code.iconst_0().invokevirtual(INTS, "lane", MethodTypeDesc.of(CD_int, CD_int));
    }

    /** Views each lane of integers as two halves, on which the methods below work. */
    void toHalves() {
        code.invokevirtual(VECTOR, "reinterpretAsShorts", MethodTypeDesc.of(SHORTS));
    }

    void fromHalves() {
        reinterpret(ScalarType.I32);
    }

    void applyToHalves(Op op) {
        code.invokevirtual(SHORTS, op.name().toLowerCase(Locale.ROOT), MethodTypeDesc.of(SHORTS, VECTOR));
    }

    void shiftHalvesByByte(Op op) {
        code.getstatic(OPERATORS, shiftName(op), BINARY);
        // HotSpot would give each shift by a constant a vector register of its own for the count.
        MethodWriter.hiddenConstant(code, Byte.SIZE);
        // The mask proves that the count fits a short. Without it, HotSpot may also compile the API's path for other
        // counts, whose calls make it allocate the vectors.
        code.loadConstant(Short.SIZE - 1).iand();
        code.invokevirtual(SHORTS, "lanewise", MethodTypeDesc.of(SHORTS, BINARY, CD_short));
    }
}
