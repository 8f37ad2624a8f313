package dev.isomer.compiler.ir;

/**
 * How fast a core runs a back end's code, for the planner's prices.
 *
 * @param multiplyAdds the vector multiply-adds that start in a cycle
 * @param instructions the instructions of all kinds that start in a cycle
 * @param latency the cycles from a multiply-add to one that needs its result
 * @param widening what it costs to widen a vector of narrow elements, in multiply-adds
 * @param slowdown how many times longer the code takes than these rates would have it
 */
public record Throughput(double multiplyAdds, double instructions, double latency, double widening, double slowdown) {
    /** The x86-64 cores of the last ten years. */
    public static final Throughput MACHINE_CODE = new Throughput(2, 4.5, 4, 0.5, 1);

    /** HotSpot's code for the Vector API does a third of what machine code does. */
    public static final Throughput BYTECODE = new Throughput(2, 4.5, 4, 0.5, 3);
}
