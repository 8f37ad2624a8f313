package dev.isomer.models.onnx.ops;

import dev.isomer.formats.onnx.DataType;
import java.util.EnumSet;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Predicate;

/** What an operator asks of an input, such as {@code INDEX.optional()}. It admits a type beside that of the first input. */
record InputRule(BiPredicate<DataType, DataType> admits, Set<Trait> traits) {
    enum Trait {
        OPTIONAL,
        REPEATED,
        DECIDES_SHAPE,
        COUNTS,
        ONLY_MOVED,
        UNREAD
    }

    static InputRule of(Predicate<DataType> types) {
        return new InputRule((type, _) -> types.test(type), Set.of());
    }

    InputRule except(Predicate<DataType> types) {
        return new InputRule((type, first) -> admits.test(type, first) && !types.test(type), traits);
    }

    private InputRule with(Trait trait) {
        return new InputRule(admits, EnumSet.of(trait, traits.toArray(Trait[]::new)));
    }

    InputRule optional() {
        return with(Trait.OPTIONAL);
    }

    /** Any number of such inputs may end the list. */
    InputRule repeated() {
        return with(Trait.REPEATED);
    }

    /** The mapping reads its elements, which are known by then, or are symbolic integers. */
    InputRule decidesShape() {
        return with(Trait.DECIDES_SHAPE);
    }

    /** It decides a shape, and floats that are whole numbers may be symbolic too. */
    InputRule counts() {
        return decidesShape().with(Trait.COUNTS);
    }

    /** The result holds some of its elements as they are, so those that are symbolic stay so. */
    InputRule onlyMoved() {
        return with(Trait.ONLY_MOVED);
    }

    /** Only its shape or its type matters. */
    InputRule unread() {
        return with(Trait.UNREAD);
    }
}
