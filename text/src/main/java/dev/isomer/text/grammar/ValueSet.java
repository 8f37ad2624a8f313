package dev.isomer.text.grammar;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;

/** The values that may stand at one place in a document. Only {@link SchemaCompiler} changes it. */
final class ValueSet {
    static final int MAX_DEPTH = 64;

    private final List<JsonShape> shapes = new ArrayList<>();
    private int leastRoom = Integer.MAX_VALUE;

    void add(JsonShape shape) {
        shapes.add(shape);
    }

    /**
     * Finds the least room that each of {@code all} needs. One that has no value, or none that is finite, never fits,
     * so the property or item that leads to it is never offered.
     */
    static void measure(Collection<ValueSet> all) {
        List<ValueSet> open = new ArrayList<>(all);
        for (int room = 0; room <= MAX_DEPTH; room++) {
            List<ValueSet> deeper = new ArrayList<>();
            for (ValueSet values : open) {
                if (values.fitting(room).isEmpty()) {
                    deeper.add(values);
                } else {
                    values.leastRoom = room;
                }
            }
            open = deeper;
        }
    }

    boolean fits(int room) {
        return leastRoom <= room;
    }

    DfaState start(int room, LazyDfa machine) {
        return machine.at(new Before(this, room));
    }

    private List<JsonShape> fitting(int room) {
        return shapes.stream().filter(shape -> shape.fits(room)).toList();
    }

    private record Before(ValueSet values, int room) implements GrammarTerm.Deferred {
        @Override
        public DfaState expand(LazyDfa machine) {
            return machine.either(values.fitting(room).stream()
                    .map(shape -> shape.start(room, machine))
                    .toList());
        }
    }
}
