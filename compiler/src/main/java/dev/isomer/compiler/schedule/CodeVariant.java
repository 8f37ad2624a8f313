package dev.isomer.compiler.schedule;

import dev.isomer.compiler.lang.Node;
import java.util.List;
import java.util.Set;

/**
 * What a schedule's code depends on that only a call reveals.
 *
 * @param guarded the indices that leave their arrays, though only where the element is not used
 * @param inPlace whether an output is also an input, so that a CPU's code may compute no element of an output twice
 * @param segments the class of each operand's segment, where bytecode uses an array or a mapped file; otherwise empty
 */
public record CodeVariant(Set<Node> guarded, boolean inPlace, List<Class<?>> segments) {
    /** What most calls need, and what is compiled before any. */
    public static final CodeVariant PLAIN = new CodeVariant(Set.of(), false, List.of());

    public boolean plain() {
        return guarded.isEmpty() && !inPlace && segments.isEmpty();
    }
}
