/**
 * The graph IR. A {@link dev.isomer.tensor.ir.IrGraph} is a list of nodes, each of which applies a {@link dev.isomer.tensor.ir.TensorOp}
 * to values. A value has an element type and symbolic extents, and no layout: views are nodes like any other, and strides are chosen
 * only when the graph is lowered to kernel calls.
 */
package dev.isomer.tensor.ir;
