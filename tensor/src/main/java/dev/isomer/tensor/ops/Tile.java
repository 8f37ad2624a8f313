package dev.isomer.tensor.ops;

import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.launch.Backend;

/** The shape of a register tile: rows of vectors. */
record Tile(int rows, int vectors, int lanes) {
    /** Returns the tile for a product: as many accumulators as leave room for one row of operands and a broadcast. */
    static Tile product(Backend target) {
        int vectors = target.registers() >= 32 ? 4 : 2;
        return new Tile(Math.min(6, (target.registers() - vectors - 1) / vectors), vectors, target.lanes());
    }

    /** Returns a tile of so many rows, as wide as the registers allow, and a power of two up to {@code columns}. */
    static Tile of(Backend target, int rows, long columns) {
        long vectors =
                Math.min((target.registers() - 2) / (rows + (rows > 1 ? 1 : 0)), Math.ceilDiv(columns, target.lanes()));
        return new Tile(rows, Integer.highestOneBit(Math.clamp(vectors, 1, 8)), target.lanes());
    }

    /** Returns one row for a stage with no fold. Bytecode gets one vector, to keep its methods small. */
    static Tile strip(Backend target) {
        return new Tile(1, target.registers() >= 16 ? Math.min(4, 32 / target.lanes()) : 1, target.lanes());
    }

    int columns() {
        return vectors * lanes;
    }

    /** Cuts {@code loop} into {@code loop_tile} and a {@code loop_lane} that is one row of the tile. */
    LoopSchedule across(LoopSchedule loops, String loop) {
        return loops.tile(loop, columns()).vectorize(loop + "_lane", lanes);
    }
}
