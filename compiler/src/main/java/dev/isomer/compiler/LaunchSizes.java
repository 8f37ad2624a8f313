package dev.isomer.compiler;

/** How many blocks a launch has, and how many threads each. A dimension that nothing is bound to has the size 1. */
public record LaunchSizes(Extents grid, Extents block) {
    /** Sizes in three dimensions. */
    public record Extents(int x, int y, int z) {}
}
