package dev.isomer.compiler.lower;

import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.ir.Buffer;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.ir.Var;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;

/** Hands out the identities of one routine. Counting them bounds the size of the generated code. */
final class Names {
    static final int LIMIT = 100_000;

    private final String kernel;
    private int count;

    Names(String kernel) {
        this.kernel = kernel;
    }

    int next() {
        if (count == LIMIT) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "the code of " + kernel + " would take more than " + LIMIT + " operations: unroll less");
        }
        return count++;
    }

    Value value(ScalarType type, boolean vector) {
        return new Value(next(), type, vector, false);
    }

    Value mutable(ScalarType type, boolean vector) {
        return new Value(next(), type, vector, true);
    }

    Var local(String name, long low, long high) {
        return new Var(next(), name, Var.Kind.LOCAL, -1, low, high);
    }

    Var integer(String name) {
        return local(name, Integer.MIN_VALUE, Integer.MAX_VALUE);
    }

    Var standingFor(Index index) {
        return local("t", index.low(), index.high());
    }

    Buffer buffer(String name, Buffer.Scope scope, int slot, int elementBytes) {
        return new Buffer(next(), name, scope, slot, elementBytes);
    }
}
