package dev.isomer.tensor.quantized;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;

/**
 * What a format keeps in one plane, and how that is made from a block in a file.
 *
 * @param items those of one block
 * @param ways the streams that they are dealt to. A core reads memory half as fast again in four streams as in one, so each way
 *     of {@link Plane#LOW} lies apart. Other planes have one.
 */
record PlaneSpec(Plane plane, ElementType type, int items, int ways, Dealt content) {
    /** Gives an item by its number. */
    interface Items {
        Expr at(FileBlock block, Expr item);
    }

    /** Gives an item by its group and its way. */
    interface Dealt {
        Expr at(FileBlock block, Expr group, Expr way);
    }

    static PlaneSpec of(Plane plane, ElementType type, int items, int ways, Items content) {
        return new PlaneSpec(
                plane,
                type,
                items,
                ways,
                (block, group, way) -> content.at(block, group.mul(ways).add(way)));
    }

    int groups() {
        return items / ways;
    }
}
