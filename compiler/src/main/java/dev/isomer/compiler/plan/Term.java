package dev.isomer.compiler.plan;

/** The named parts of a kernel's time. */
enum Term {
    MULTIPLY_ADDS(0, "multiply-adds"),
    ACTIVATION(1, "activation"),
    WEIGHT_REORDER(2, "weight reorder"),
    PACKING(3, "packing"),
    L2(4, "second-level cache"),
    L3(5, "shared cache"),
    MEMORY(6, "memory"),
    LAUNCH(7, "launch");

    static final int COUNT = values().length;

    /** Its place in an array of seconds. */
    final int slot;

    final String label;

    Term(int slot, String label) {
        this.slot = slot;
        this.label = label;
    }
}
