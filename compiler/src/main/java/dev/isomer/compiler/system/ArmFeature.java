package dev.isomer.compiler.system;

/** What some AArch64 CPUs add to NEON. */
public enum ArmFeature {
    /** {@code SDOT} and {@code UDOT}. */
    DOT_PRODUCT,
    /** {@code USDOT}, {@code SUDOT} and {@code SMMLA}. */
    I8MM
}
