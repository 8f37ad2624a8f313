package dev.isomer.tensor.ops;

import dev.isomer.compiler.stored.StoredInput;
import dev.isomer.runtime.IsomerException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The stored form of an op, or of one of its options: a name, and plain values. {@link StoredOps} takes them in order, and each method
 * refuses a value of another kind.
 */
public final class StoredAttributes {
    private final String name;
    private final List<@Nullable Object> values;
    private int taken;

    public StoredAttributes(String name, List<@Nullable Object> values) {
        this.name = name;
        this.values = values;
    }

    public String name() {
        return name;
    }

    public List<@Nullable Object> values() {
        return values;
    }

    private IsomerException misfit() {
        return StoredInput.malformed("the attributes of " + name + " are not those of that op");
    }

    private <T> T as(Class<T> kind, @Nullable Object value) {
        if (!kind.isInstance(value)) {
            throw misfit();
        }
        return kind.cast(value);
    }

    <T> @Nullable T optional(Class<T> kind) {
        if (taken == values.size()) {
            throw misfit();
        }
        Object value = values.get(taken++);
        return value == null ? null : as(kind, value);
    }

    <T> T next(Class<T> kind) {
        return as(kind, optional(kind));
    }

    <T> List<T> list(Class<T> kind) {
        List<T> list = new ArrayList<>();
        for (Object element : next(List.class)) {
            list.add(as(kind, element));
        }
        return List.copyOf(list);
    }

    boolean flag() {
        return next(Boolean.class);
    }

    int integer() {
        return narrow(next(Long.class));
    }

    int[] integers() {
        List<Long> numbers = list(Long.class);
        int[] integers = new int[numbers.size()];
        for (int i = 0; i < integers.length; i++) {
            integers[i] = narrow(numbers.get(i));
        }
        return integers;
    }

    private int narrow(long number) {
        if (number != (int) number) {
            throw misfit();
        }
        return (int) number;
    }

    <E extends Enum<E>> E choice(E[] constants) {
        return StoredInput.named(next(String.class), constants);
    }

    /** Refuses values that have not been taken. */
    void end() {
        if (taken < values.size()) {
            throw misfit();
        }
    }
}
