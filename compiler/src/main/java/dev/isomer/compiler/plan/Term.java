package dev.isomer.compiler.plan;

/** The named parts of a kernel's time. */
enum Term {
    MULTIPLY_ADDS("multiply-adds"),
    ACTIVATION("activation"),
    WEIGHT_REORDER("weight reorder"),
    PACKING("packing"),
    L2("second-level cache"),
    L3("shared cache"),
    MEMORY("memory"),
    LAUNCH("launch");

    static final int COUNT = values().length;

    final String label;

    Term(String label) {
        this.label = label;
    }
}
