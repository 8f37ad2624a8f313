/**
 * ONNX's operators, as calls of {@link dev.isomer.tensor.Ops}. {@link dev.isomer.models.onnx.ops.Operators} is the table. Each
 * mapping takes an {@code OnnxNode} and returns its first output, and does not know whether it is being run at once or traced.
 * {@code Evaluation} decides that, and keeps the arithmetic on shapes symbolic.
 */
package dev.isomer.models.onnx.ops;
