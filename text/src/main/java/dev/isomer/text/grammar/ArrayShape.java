package dev.isomer.text.grammar;

import java.util.ArrayList;
import java.util.List;

/** An array of {@code least} to {@code most} items. The last of {@code items} stands for all that follow it. */
final class ArrayShape implements JsonShape {
    private final List<ValueSet> items;
    private final int least;
    private final int most;

    ArrayShape(List<ValueSet> items, int least, int most) {
        this.items = items;
        this.least = least;
        this.most = most;
    }

    @Override
    public boolean fits(int room) {
        return room > 0 && least <= most && items.stream().limit(least).allMatch(item -> item.fits(room - 1));
    }

    @Override
    public DfaState start(int room, LazyDfa machine) {
        List<DfaState> choices = new ArrayList<>();
        if (mayGrow(0, room - 1)) {
            choices.add(item(0, room - 1, machine));
        }
        if (least == 0) {
            choices.add(machine.symbol(']'));
        }
        return machine.sequence(machine.symbol('['), machine.space(), machine.either(choices));
    }

    private ValueSet valuesAt(int index) {
        return items.get(Math.min(index, items.size() - 1));
    }

    private boolean mayGrow(int written, int room) {
        return written < most && valuesAt(written).fits(room);
    }

    private DfaState item(int written, int room, LazyDfa machine) {
        // Once the count no longer matters it stands still, so that positions and their masks recur.
        boolean counts = most < Subschema.UNBOUNDED || written < Math.max(least, items.size());
        return machine.then(
                valuesAt(written).start(room, machine),
                machine.at(new After(this, counts ? written + 1 : written, room)));
    }

    private record After(ArrayShape shape, int written, int room) implements GrammarTerm.Deferred {
        @Override
        public DfaState expand(LazyDfa machine) {
            List<DfaState> choices = new ArrayList<>();
            if (shape.mayGrow(written, room)) {
                choices.add(machine.sequence(machine.symbol(','), machine.space(), shape.item(written, room, machine)));
            }
            if (written >= shape.least) {
                choices.add(machine.then(machine.space(), machine.symbol(']')));
            }
            return machine.either(choices);
        }
    }
}
