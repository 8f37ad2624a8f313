package dev.isomer.tensor.ops;

import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.launch.Backend;

/**
 * The schedules of {@code y[m, n] = dot(k, x[m, k], w[k, n])}, by the number of rows. With few rows the weights stream
 * through once; with many, a block of them is widened into the second-level cache and used for every row.
 */
enum Product {
    ONE_ROW,
    FEW_ROWS,
    /** Many rows, but too few columns to keep the workers busy, so the rows are divided finely too. */
    NARROW,

    WIDE;

    private static final int MOST_FEW = 12;

    static Product of(long rows, long columns, int workers) {
        if (rows <= MOST_FEW) {
            return rows <= 1 ? ONE_ROW : FEW_ROWS;
        }
        return columns < 512L * workers ? NARROW : WIDE;
    }

    boolean streams() {
        return this == ONE_ROW || this == FEW_ROWS;
    }

    /** Returns the schedule that reads {@code w} where it lies, in tiles of up to {@code columns}. */
    LoopSchedule streamed(LoopSchedule plain, Backend target, int columns) {
        Tile tile = Tile.of(target, this == ONE_ROW ? 1 : Tile.product(target).rows(), columns);
        return tile.across(plain, "n")
                .reorder("n_tile", "m", "n_lane")
                .unroll("m", tile.rows())
                .parallel("n_tile");
    }

    /** Returns the schedule that packs a block of {@code w} for each worker. */
    LoopSchedule blocked(LoopSchedule plain, Backend target) {
        Tile tile = Tile.product(target);
        int columns = this == WIDE && target.registers() >= 32 ? 128 : 64;
        return tile.across(plain.tile("n", columns), "n_lane")
                .tile("m", this == WIDE ? 1032 : 258)
                .tile("k_block", 4)
                .reorder("n_tile", "m_tile", "k_block_tile", "m_lane", "n_lane_tile", "n_lane_lane", "k_block_lane")
                .unroll("m_lane", tile.rows())
                .unroll("k", target.registers() >= 16 ? 4 : 1)
                .parallel("m_tile")
                .pack("w", "n_lane_tile", "k", "n_lane_lane")
                .computeAt("w_packed", "k_block_tile");
    }
}
