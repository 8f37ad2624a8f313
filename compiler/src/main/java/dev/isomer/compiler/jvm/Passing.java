package dev.isomer.compiler.jvm;

import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.lang.Op;
import java.lang.classfile.CodeBuilder;
import java.util.List;

/** Moves values to a block and back, through the two arrays that every method has. A 64-bit one goes as integers. */
record Passing(CodeBuilder code, VectorBytecode vectors, Values values) {
    /** Returns how many elements of an array these values take. */
    static int length(List<Value> passed, int lanes) {
        return passed.stream().mapToInt(value -> length(value, lanes)).sum();
    }

    private static int length(Value value, int lanes) {
        return Math.max(lanes, value.type().bits() / Integer.SIZE);
    }

    private static ScalarType carrier(Value value) {
        return value.type().isWide() ? ScalarType.I32 : value.type();
    }

    private void place(Value value, int offset) {
        code.aload(carrier(value).isFloat() ? MethodWriter.FLOATS : MethodWriter.INTS)
                .loadConstant(offset);
    }

    void send(List<Value> passed) {
        int offset = 0;
        for (Value value : passed) {
            send(value, offset);
            offset += length(value, vectors.lanes());
        }
    }

    private void send(Value value, int offset) {
        if (value.vector()) {
            values.push(value, true);
            if (value.type().isWide()) {
                vectors.reinterpret(ScalarType.I32);
            }
            vectors.intoArray(carrier(value), () -> place(value, offset));
        } else if (value.type().isWide()) {
            for (int word = 0; word < 2; word++) {
                place(value, offset + word);
                values.push(value, false);
                if (value.type().isFloat()) {
                    new Scalars(code).apply(Op.TO_BITS, value.type());
                }
                code.loadConstant(word * Integer.SIZE).lushr().l2i().iastore();
            }
        } else {
            place(value, offset);
            values.push(value, false);
            code.arrayStore(Scalars.kind(value.type()));
        }
    }

    void receive(List<Value> passed) {
        int offset = 0;
        for (Value value : passed) {
            receive(value, offset);
            values.pop(value);
            offset += length(value, vectors.lanes());
        }
    }

    private void receive(Value value, int offset) {
        if (value.vector()) {
            vectors.fromArray(carrier(value), () -> place(value, offset));
            if (value.type().isWide()) {
                vectors.reinterpret(value.type());
            }
        } else if (value.type().isWide()) {
            place(value, offset);
            code.iaload().i2l().loadConstant(0xffffffffL).land();
            place(value, offset + 1);
            code.iaload().i2l().loadConstant(Integer.SIZE).lshl().lor();
            if (value.type().isFloat()) {
                new Scalars(code).apply(Op.FROM_BITS, ScalarType.I64);
            }
        } else {
            place(value, offset);
            code.arrayLoad(Scalars.kind(value.type()));
        }
    }
}
