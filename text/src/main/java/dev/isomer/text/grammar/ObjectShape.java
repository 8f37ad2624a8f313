package dev.isomer.text.grammar;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An object: its listed properties in order, each once, and then any others that it may have. */
final class ObjectShape implements JsonShape {
    record Property(String name, ValueSet values, boolean required) {}

    record Others(ValueSet names, ValueSet values) {}

    private final List<Property> properties;
    private final @Nullable Others others;
    private final LiteralSet keys;
    private final Notation notation;

    /** The first required property at or after each index, or the number of properties. */
    private final int[] nextRequired;

    ObjectShape(List<Property> properties, @Nullable Others others, Notation notation) {
        this.notation = notation;
        this.properties = properties;
        this.others = others;
        keys = new LiteralSet(
                properties.stream().map(p -> notation.key(p.name())).toList());
        nextRequired = new int[properties.size() + 1];
        nextRequired[properties.size()] = properties.size();
        for (int i = properties.size() - 1; i >= 0; i--) {
            nextRequired[i] = properties.get(i).required() ? i : nextRequired[i + 1];
        }
    }

    @Override
    public boolean fits(int room) {
        return room > 0
                && properties.stream().allMatch(p -> !p.required() || p.values().fits(room - 1));
    }

    @Override
    public DfaState start(int room, LazyDfa machine) {
        List<DfaState> choices = members(0, room - 1, machine);
        if (mayClose(0)) {
            choices.add(machine.literal(notation.close));
        }
        return machine.sequence(machine.literal(notation.open), notation.space(machine), machine.either(choices));
    }

    private boolean mayClose(int written) {
        return nextRequired[written] == properties.size();
    }

    /** Returns the first of {@code keys} that may follow {@code written} properties, or -1. */
    private int offered(LiteralSet.Prefix keys, int written, int room) {
        return keys.find(i -> i >= written
                && i <= nextRequired[written]
                && properties.get(i).values().fits(room));
    }

    private List<DfaState> members(int written, int room, LazyDfa machine) {
        List<DfaState> choices = new ArrayList<>();
        if (offered(keys.all(), written, room) >= 0) {
            choices.add(machine.at(new Key(this, keys.all(), written, room)));
        }
        if (others != null
                && mayClose(written)
                && others.names().fits(0)
                && others.values().fits(room)) {
            choices.add(machine.sequence(
                    machine.literal(notation.beforeKey()),
                    others.names().start(0, machine),
                    machine.literal(notation.afterKey()),
                    value(others.values(), properties.size(), room, machine)));
        }
        return choices;
    }

    private DfaState value(ValueSet values, int written, int room, LazyDfa machine) {
        return machine.sequence(
                notation.space(machine),
                values.start(room, machine),
                machine.literal(notation.afterValue()),
                machine.at(new After(this, written, room)));
    }

    private record Key(ObjectShape shape, LiteralSet.Prefix keys, int written, int room) implements GrammarTerm {
        @Override
        public @Nullable DfaState next(int symbol, LazyDfa machine) {
            LiteralSet.Prefix longer = keys.after(symbol);
            int property = longer == null ? -1 : shape.offered(longer, written, room);
            if (longer == null || property < 0) {
                return null;
            }
            return longer.complete()
                    ? shape.value(shape.properties.get(property).values(), property + 1, room, machine)
                    : machine.at(new Key(shape, longer, written, room));
        }
    }

    private record After(ObjectShape shape, int written, int room) implements GrammarTerm.Deferred {
        @Override
        public DfaState expand(LazyDfa machine) {
            List<DfaState> choices = new ArrayList<>();
            List<DfaState> members = shape.members(written, room, machine);
            Notation notation = shape.notation;
            if (!members.isEmpty()) {
                choices.add(machine.sequence(
                        machine.literal(notation.separator), notation.space(machine), machine.either(members)));
            }
            if (shape.mayClose(written)) {
                choices.add(machine.then(notation.space(machine), machine.literal(notation.close)));
            }
            return machine.either(choices);
        }
    }
}
