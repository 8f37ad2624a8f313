package dev.isomer.compiler;

import dev.isomer.compiler.lang.Definition;
import java.util.List;

/**
 * What a kernel computes, down to the order of every floating-point addition: its output stages and all that they read.
 * It prints as its equations.
 */
public sealed interface Algorithm permits Definition {
    /** The version of the arithmetic rules. The bits of a result change between releases only together with it. */
    int ARITHMETIC_VERSION = 2;

    /** Returns the algorithm that computes the given outputs. */
    static Algorithm of(String name, Stage... outputs) {
        return Definition.of(name, List.of(outputs));
    }

    /** Returns an algorithm of one stage. */
    static Algorithm of(String name, List<Axis> axes, Expr value) {
        return of(name, Stage.of(name, axes, value));
    }

    /** Returns the name that traces and errors use. */
    String name();

    /** Returns the inputs, in the order in which the stages first mention them. */
    List<Input> inputs();

    /** Returns the outputs, in the order given. */
    List<Stage> outputs();
}
