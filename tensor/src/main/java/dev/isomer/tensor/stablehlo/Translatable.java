package dev.isomer.tensor.stablehlo;

import java.util.Optional;

/** An op with one result that StableHLO has a form of. */
public interface Translatable {
    HloValue translate(HloInputs in);

    /** Returns what keeps this very op from being translated. */
    default Optional<String> obstacle() {
        return Optional.empty();
    }
}
