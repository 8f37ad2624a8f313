package dev.isomer.compiler.jvm;

import dev.isomer.compiler.ir.Value;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.TypeKind;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * The locals that hold one method's values. A value may be wanted in other forms than its own. Each is made once on a path,
 * as every call of the Vector API counts against what HotSpot inlines.
 */
final class Values {
    enum Form {
        SCALAR,
        VECTOR,
        /** Two 16-bit halves for each lane. */
        HALVES
    }

    private record Local(int slot, Form form) {}

    private final CodeBuilder code;
    private final VectorBytecode vectors;
    private final Map<Value, Long> constants;
    private final Map<Value, Local> locals = new HashMap<>();
    private Map<Object, Integer> derived = new HashMap<>();

    /** @param constants the bits of the phase's constants, which need no locals */
    Values(CodeBuilder code, VectorBytecode vectors, Map<Value, Long> constants) {
        this.code = code;
        this.vectors = vectors;
        this.constants = constants;
    }

    private static TypeKind kind(Value value, Form form) {
        return form != Form.SCALAR ? TypeKind.REFERENCE : Scalars.kind(value.type());
    }

    private static Form form(boolean vector) {
        return vector ? Form.VECTOR : Form.SCALAR;
    }

    boolean hasLocal(Value value) {
        return locals.containsKey(value);
    }

    /** Tells HotSpot the class of a value at the head of a loop, if it is a vector that the loop may carry. */
    void reveal(Value value) {
        if (value.mutable() && value.vector() && hasLocal(value)) {
            push(value, Form.VECTOR);
            vectors.exact(value.type());
            pop(value);
        }
    }

    /** Writes code that may not run, so that the forms which it makes cannot be used after it. */
    void scoped(Runnable body) {
        Map<Object, Integer> outside = derived;
        derived = new HashMap<>(outside);
        body.run();
        derived = outside;
    }

    void pop(Value value) {
        pop(value, form(value.vector()));
    }

    void pop(Value value, Form form) {
        TypeKind kind = kind(value, form);
        code.storeLocal(
                kind,
                locals.computeIfAbsent(value, _ -> new Local(code.allocateLocal(kind), form))
                        .slot());
    }

    void push(Value value, boolean asVector) {
        push(value, form(asVector || value.vector()));
    }

    void push(Value value, Form form) {
        Local own = locals.get(value);
        if (own != null && own.form() == form) {
            code.loadLocal(kind(value, form), own.slot());
        } else if (form == Form.SCALAR) {
            new Scalars(code).constant(Objects.requireNonNull(constants.get(value)), value.type());
        } else {
            once(value, form, () -> derive(value, form));
        }
    }

    /** Pushes the vector that {@code vector} makes from a value, unless every path to here has made it under this name. */
    void once(Value value, Object name, Runnable vector) {
        Object key = List.of(value, name);
        Integer known = derived.get(key);
        if (known != null) {
            code.aload(known);
            return;
        }
        vector.run();
        if (!value.mutable()) {
            int slot = code.allocateLocal(TypeKind.REFERENCE);
            code.dup().astore(slot);
            derived.put(key, slot);
        }
    }

    private void derive(Value value, Form form) {
        switch (form) {
            case VECTOR -> {
                if (value.vector()) {
                    push(value, Form.HALVES);
                    vectors.fromHalves();
                } else {
                    vectors.broadcast(value.type(), () -> push(value, Form.SCALAR));
                }
            }
            case HALVES -> {
                push(value, Form.VECTOR);
                vectors.toHalves();
            }
            case SCALAR -> throw new AssertionError(value);
        }
    }
}
