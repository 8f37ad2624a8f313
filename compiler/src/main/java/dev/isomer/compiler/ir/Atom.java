package dev.isomer.compiler.ir;

/** A term of an {@link Index} that is not itself a sum. It knows constant bounds on its value. */
public sealed interface Atom permits Var, Compound {
    long low();

    long high();

    /** Returns a hash of the structure that is the same in every JVM. Terms are sorted by it. */
    long key();

    /** Returns whether the value differs between the lanes of a vector. */
    boolean varying();
}
