package dev.isomer.compiler;

import dev.isomer.compiler.schedule.Directive;
import java.util.List;

/** One call on a {@link LoopSchedule}. It prints as it would be written. */
public sealed interface LoopStep permits Directive {
    /** Returns the method's name, such as {@code tile}. An open set. */
    String operation();

    /** Returns the names that it was given, in order: loops, an operand, a stage or a {@link GridAxis}. */
    List<String> names();

    /** Returns its factor, width or distance, or 0 if it takes none. */
    long number();
}
